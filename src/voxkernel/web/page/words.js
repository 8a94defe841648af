// Teach and try one person's own words.

import { call } from "./api.js";
import { $, actions, button, confirmed, el, empty, fill, hint, isFilled, notice } from "./dom.js";
import { count, percent } from "./format.js";
import { Recorder } from "./recorder.js";
import { reporting } from "./refusals.js";

const ADVISED_TAKES = 3;
const LONGEST_SECONDS = 50; // the server takes a minute for one word

const [user, handsFree, word] = ["words-user", "words-hands-free", "teach-word"].map($);
const [taught, tried, correction, listed] = ["teach-result", "try-result", "try-correction", "words-result"].map($);
let vocabulary = [];

const path = (...verb) => ["words", user.value.trim(), ...verb];

export function setUp() {
  user.value = localStorage.getItem("words-user") ?? user.value;
  handsFree.checked = localStorage.getItem("hands-free") === "true";
  handsFree.addEventListener("change", () => localStorage.setItem("hands-free", handsFree.checked));
  user.addEventListener("change", () => {
    localStorage.setItem("words-user", user.value);
    for (const place of [taught, tried, correction]) fill(place);
    show();
  });
  const common = { handsFree: () => handsFree.checked, longestSeconds: LONGEST_SECONDS };
  const hasUser = (result) => isFilled(user, result, "Type whose words these are");
  new Recorder($("teach-recorder"), {
    ...common,
    label: "Record to teach",
    multiple: true,
    result: taught,
    ready: () => hasUser(taught) && isFilled(word, taught, "Type the word first"),
    onAudio: (audio) => teach(word.value, audio, taught),
  });
  const ready = () => hasUser(tried);
  new Recorder($("try-recorder"), { ...common, label: "Record to try", result: tried, ready, onAudio: recognize });
}

export const show = () => reporting(listed, refresh);

async function refresh() {
  const users = await call("GET", ["words"]);
  vocabulary = users.includes(user.value.trim().normalize()) ? await call("GET", path()) : [];
  const list = vocabulary.length
    ? el("ul", { class: "tiles" }, vocabulary.map(tile))
    : empty("No words yet. Type one above, and record it.");
  const checkButton = button("Check these words", () => reporting(listed, check));
  fill($("words-list"), list, vocabulary.length > 1 && actions(checkButton));
  fill(listed);
}

async function teach(text, audio, result) {
  const lesson = await call("POST", path("teach"), { audio, word: text });
  await refresh();
  const last = lesson.added.at(-1);
  const skipped = lesson.skipped.map((each) => notice("warn", "Left out", each.message));
  fill(result, last && learnt(last, result), skipped);
}

function learnt({ word: text, take }, result) {
  const takes = vocabulary.find((entry) => entry.word === text).takes.length;
  const next = takes < ADVISED_TAKES ? `Say it ${count(ADVISED_TAKES - takes, "more time")}.` : "It is ready to try.";
  const undo = () =>
    reporting(result, async () => {
      await call("POST", path("forget"), { word: text, take });
      await refresh();
      replace(result, notice("good", "That take is forgotten"));
    });
  return notice("good", `“${text}” has ${count(takes, "take")}`, next, actions(button("Undo this take", undo)));
}

/** The pressed button goes, so the keyboard's focus moves to the card's record button. */
function replace(place, ...content) {
  fill(place, ...content);
  place.closest(".card").querySelector(".record").focus();
}

async function recognize(audio) {
  fill(tried);
  fill(correction);
  if (!vocabulary.length) return fill(tried, notice("warn", "There are no words yet", "Teach a word first."));
  const [heard] = await call("POST", path("recognize"), { audio });
  fill(
    tried,
    heard.word === null
      ? notice("warn", "Not one of your words", "If it was one, say which below, and it will be learnt.")
      : notice("good", heard.word, `Confidence: ${percent(heard.confidence)}`),
  );
  const correct = (text) => async () => {
    await reporting(tried, () => teach(text, audio, tried));
    replace(correction);
  };
  const others = heard.runners_up.map((other) => button(`I said “${other.word}”`, correct(other.word)));
  fill(correction, others.length && [heard.word !== null && hint("Was it another word?"), actions(others)]);
}

function tile(entry) {
  const missing = ADVISED_TAKES - entry.takes.length;
  const again = () => {
    word.value = entry.word;
    replace(taught, hint(`Ready for another take of “${entry.word}”.`));
  };
  const forget = async () => {
    if (!(await confirmed(`Forget “${entry.word}”?`, "Forget it"))) return;
    await reporting(listed, async () => {
      await call("POST", path("forget"), { word: entry.word });
      await refresh();
      fill(listed, notice("good", `“${entry.word}” is forgotten`));
    });
    $("words-heading").focus();
  };
  return el(
    "li",
    {},
    el("h3", {}, entry.word),
    hint(count(entry.takes.length, "take") + (missing > 0 ? `, needs ${missing} more` : "")),
    actions(
      button("Add a take", again, { "aria-label": `Add a take of ${entry.word}` }),
      button("Forget", forget, { class: "danger", "aria-label": `Forget ${entry.word}` }),
    ),
  );
}

async function check() {
  const report = await call("GET", path("check"));
  if (!report.tested) return fill(listed, notice("warn", "Too few takes to check", "Add a second take of each word."));
  const advice = [
    ...report.confusable.map(({ words: [a, b] }) => `“${a}” and “${b}” sound alike. Try another word for one of them.`),
    ...report.suspects.map((each) => `Take ${each.take} of “${each.word}” is unlike the others. Teach the word anew.`),
  ];
  const title = `${Math.round(report.accuracy * report.tested)} of ${count(report.tested, "take")} recognised`;
  fill(listed, notice(advice.length ? "warn" : "good", title, "Each was tried against your other takes.", advice));
}
