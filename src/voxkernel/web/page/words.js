// The Words screen: teach, try and use one person's own words.

import { advice, check } from "./advice.js";
import { call } from "./api.js";
import { chooseCopy, erase, saveCopy } from "./backup.js";
import { $, draw } from "./dom.js";
import { pointAt, typed } from "./fields.js";
import { quoted } from "./format.js";
import { correctionsOfOverheard, listenFor } from "./handsfree.js";
import { Listener } from "./listener.js";
import { corrections, outcome } from "./offers.js";
import { Recorder } from "./recorder.js";
import { attempt, change } from "./state.js";
import { tiles } from "./tiles.js";
import { inTurn, read, recognize, teach, vocabularyOf } from "./vocabulary.js";
import { actions, button, empty, message } from "./widgets.js";

const LONGEST_SECONDS = 50; // the server takes a minute for one word

const [user, word] = ["words-user", "teach-word"].map($);
const screen = { vocabulary: null, users: new Set() };
let listener;

export function setUp() {
  // A tab keeps its own person through a reload. Only a new tab starts from the last one chosen anywhere.
  user.value = sessionStorage.getItem("words-user") ?? localStorage.getItem("words-user") ?? user.value;
  user.addEventListener("input", open);
  const common = { stopsByItself: setting("hands-free"), longestSeconds: LONGEST_SECONDS };
  new Recorder($("teach-recorder"), {
    ...common,
    label: "Record to teach",
    begin: beginTeaching,
    result: $("teach-result"),
    heardFirst: setting("hear-first"),
    multiple: true,
  });
  new Recorder($("try-recorder"), { ...common, label: "Record to try", begin: beginTrying, result: $("try-result") });
  const begin = () => named("listening") && listenFor(screen.vocabulary);
  listener = new Listener($("listen-listener"), {
    label: "Listen all the time",
    idle: "Each word is shown, and its sentence spoken.",
    begin,
    persists: true,
  });
}

/** A tick box that the browser remembers. Gives a function that reads it. */
function setting(name) {
  const box = $(`words-${name}`);
  box.checked = localStorage.getItem(name) === "true";
  box.addEventListener("change", () => localStorage.setItem(name, box.checked));
  return () => box.checked;
}

export function enter() {
  const vocabulary = vocabularyOf(typed(user));
  for (const storage of [sessionStorage, localStorage]) storage.setItem("words-user", vocabulary.user);
  listener.stop();
  Object.assign(vocabulary, { listing: null, listening: null });
  change(screen, { vocabulary });
}

export function refresh() {
  const { vocabulary } = screen;
  const readUsers = async () => change(screen, { users: new Set(await call("GET", ["words"])) });
  return attempt(vocabulary, "listing", () =>
    Promise.all([readUsers(), vocabulary.user && inTurn(vocabulary, () => read(vocabulary))]),
  );
}

function open() {
  enter();
  refresh();
}

/** Whether the form says whose words these are. If not, `slot` says so. */
function named(slot) {
  const { vocabulary } = screen;
  if (vocabulary.user) return true;
  change(vocabulary, { [slot]: message("warn", "Type whose words these are") });
  pointAt(user);
  return false;
}

function job(vocabulary, slot, about, work) {
  return {
    about,
    send: (audio) => inTurn(vocabulary, () => work(audio)),
    tell: (told) => change(vocabulary, { [slot]: told }),
    isShown: () => screen.vocabulary === vocabulary,
  };
}

function beginTeaching() {
  const [{ vocabulary }, text] = [screen, typed(word)];
  if (!named("teaching")) return;
  if (text)
    return job(vocabulary, "teaching", `${quoted(text)} for ${vocabulary.user}`, (audio) =>
      teach(vocabulary, text, audio, "teaching"),
    );
  change(vocabulary, { teaching: message("warn", "Type the word first"), undo: null });
  pointAt(word);
}

function beginTrying() {
  const { vocabulary } = screen;
  return (
    named("trying") && job(vocabulary, "trying", `for ${vocabulary.user}`, (audio) => recognize(vocabulary, audio))
  );
}

export function render() {
  const { vocabulary } = screen;
  const { tried, words, report } = vocabulary;
  draw($("words-people"), actions(people().map(personButton)));
  draw($("teach-result"), outcome(vocabulary, "teaching"));
  draw($("try-result"), outcome(vocabulary, "trying"));
  draw(
    $("try-correction"),
    tried && corrections(vocabulary, tried.heard, "trying", (said) => teach(vocabulary, said, tried.audio, "trying")),
  );
  draw($("listen-result"), outcome(vocabulary, "listening"));
  draw($("listen-correction"), correctionsOfOverheard(vocabulary));
  draw($("words-heading"), vocabulary.user ? `The words of ${vocabulary.user}` : "Words");
  draw(
    $("words-list"),
    words && [
      words.length ? tiles(vocabulary) : empty("No words yet. Type one above, and record it."),
      controls(vocabulary),
    ],
  );
  draw($("words-result"), outcome(vocabulary, "listing"), report && advice(vocabulary));
}

/** Everybody who has words. What this tab has read about a person is newer than the server's list. */
function people() {
  const { vocabulary, users } = screen;
  if (vocabulary.words?.length) users.add(vocabulary.user);
  return [...users].filter((name) => vocabularyOf(name).words?.length !== 0).sort(Intl.Collator().compare);
}

function personButton(name) {
  const choose = () => {
    user.value = name;
    open();
  };
  return button(name, choose, { "aria-pressed": String(name === screen.vocabulary.user) });
}

function controls(vocabulary) {
  const { length } = vocabulary.words;
  return actions(
    length > 1 && button("Check these words", () => check(vocabulary), { class: "primary" }),
    length && button("Save a copy", () => saveCopy(vocabulary)),
    button("Bring back a copy", () => chooseCopy(vocabulary)),
    length && button("Erase all these words", () => erase(vocabulary), { class: "danger" }),
  );
}
