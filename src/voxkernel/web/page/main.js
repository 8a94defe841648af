// Get the key, then show the screen that the address names.
//
// A screen is a module with four functions: `setUp(settings)` once; `enter()` to choose its state from its form;
// `refresh()` to bring that state up to date from the server; and `render()` to draw it.

import { call, hasKey, keepKey } from "./api.js";
import { $, draw } from "./dom.js";
import * as enrol from "./enrol.js";
import { releaseMicrophone } from "./microphone.js";
import * as people from "./people.js";
import { attempt, change, keepDrawing } from "./state.js";
import * as verify from "./verify.js";
import * as who from "./who.js";
import { notice } from "./widgets.js";
import * as words from "./words.js";

const screens = new Map(Object.entries({ enrol, verify, who, people, words }));
const nav = document.querySelector("nav");
const door = { settings: null, told: null };
let screen = null;

async function signIn() {
  const key = location.hash.match(/^#key=(.+)/)?.[1];
  if (key) {
    keepKey(decodeURIComponent(key));
    history.replaceState(null, "", location.pathname);
  }
  change(door, { told: null });
  const settings = hasKey() && (await attempt(door, "told", () => call("GET", ["settings"])));
  if (settings && !door.settings) screens.forEach((each) => each.setUp((door.settings = settings)));
  nav.hidden = !settings;
  show();
}

function show() {
  const wanted = location.hash.slice(1);
  const id = nav.hidden ? "key" : screens.has(wanted) ? wanted : "enrol";
  releaseMicrophone();
  screen = screens.get(id);
  screen?.enter();
  keepDrawing(screen?.render ?? (() => draw($("key-result"), notice(door.told))));
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  for (const link of nav.children) link.setAttribute("aria-current", link.hash === `#${id}` && "page");
  const heading = $(id).querySelector("h1");
  document.title = `${heading.textContent} · voxkernel`;
  heading.focus({ preventScroll: true });
  scrollTo(0, 0);
  screen?.refresh();
}

$("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  keepKey($("key-text").value);
  event.target.reset();
  signIn();
});
addEventListener("hashchange", () => (location.hash.startsWith("#key=") ? signIn() : show()));
// Another tab may have changed things meanwhile.
document.addEventListener("visibilitychange", () => document.hidden || screen?.refresh());
// A key that is held down is one press.
addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
// A file that misses a drop zone must not take the page's place.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
signIn();
