// Get the key, then show the view that the address names.

import { call, hasKey, keepKey } from "./api.js";
import { $, fill } from "./dom.js";
import * as enrol from "./enrol.js";
import * as people from "./people.js";
import { cancelRecording } from "./recorder.js";
import { reporting } from "./refusals.js";
import * as verify from "./verify.js";
import * as words from "./words.js";

const views = new Map(Object.entries({ enrol, verify, people, words }));
const nav = document.querySelector("nav");
let settings = null;

async function signIn() {
  const key = location.hash.match(/^#key=(.+)/)?.[1];
  if (key) {
    keepKey(decodeURIComponent(key));
    history.replaceState(null, "", location.pathname);
  }
  fill($("key-result"));
  const answer = hasKey() && (await reporting($("key-result"), () => call("GET", ["settings"])));
  if (answer && !settings) views.forEach((view) => view.setUp((settings = answer)));
  nav.hidden = !answer;
  show();
}

function show() {
  const wanted = location.hash.slice(1);
  const id = nav.hidden ? "key" : views.has(wanted) ? wanted : "enrol";
  cancelRecording();
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${id}` ? "page" : null;
  const heading = $(id).querySelector("h1");
  document.title = `${heading.textContent} · voxkernel`;
  heading.focus({ preventScroll: true });
  scrollTo(0, 0);
  views.get(id)?.show();
}

$("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  keepKey($("key-text").value);
  event.target.reset();
  signIn();
});
addEventListener("hashchange", () => (location.hash.startsWith("#key=") ? signIn() : show()));
// A file that misses a drop zone must not take the page's place.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
signIn();
