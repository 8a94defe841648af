// The Enrol screen.

import { $, draw, el } from "./dom.js";
import { PHRASE, TAKES, enrolmentOf, keepTake, nextWord, recall, save, saveTakes, takesOf } from "./enrolment.js";
import { listed, pointAt, suggest, typed, visit } from "./fields.js";
import { quoted } from "./format.js";
import { groupNames } from "./groups.js";
import { Recorder } from "./recorder.js";
import { mayPass, refusal } from "./refusals.js";
import { attempt, change } from "./state.js";
import { actions, button, folded, hint, message, notice } from "./widgets.js";

const [FEWEST_WORDS, MOST_WORDS] = [6, 40];
const PASSAGE =
  "The ferry left just after six, while the harbour was still grey. We shared a bag of oranges on the " +
  "upper deck and watched the gulls quarrel over nothing. By the time the island came into view, the sun " +
  "had burned through the fog, and somebody below had begun to play the accordion.";

const [name, groups, prompts] = ["name", "groups", "words"].map((id) => $(`enrol-${id}`));
const screen = { enrolment: null, words: PHRASE, groups: [] };

export function setUp() {
  new Recorder($("enrol-recorder"), { label: "Record to enrol", begin, result: $("enrol-result"), multiple: true });
  for (const input of $("enrol").querySelectorAll("label input")) input.addEventListener("input", enter);
}

export async function refresh() {
  const { enrolment } = screen;
  await attempt(enrolment, "told", async () => {
    suggest($("group-names"), await groupNames());
    await recall(enrolment);
  });
}

export function enter() {
  const kind = $("enrol").querySelector("[name=kind]:checked").value;
  const words = kind === "prompts" ? listed(prompts.value, /[,/]/) : PHRASE;
  change(screen, { enrolment: enrolmentOf(typed(name), kind), words, groups: listed(groups.value, ",") });
}

function begin() {
  const { enrolment, words, groups } = screen;
  const tell = (told) => change(enrolment, { told });
  const ask = (input, title) => {
    tell(message("warn", title));
    pointAt(input);
  };
  if (!enrolment.name) return ask(name, "Type a name first");
  if (enrolment.kind === "prompts" && (words.length < FEWEST_WORDS || words.length > MOST_WORDS)) {
    return ask(prompts, `List ${FEWEST_WORDS} to ${MOST_WORDS} words, with commas between them`);
  }
  const word = nextWord(enrolment, words) ?? words.at(-1);
  const send = (files) =>
    enrolment.kind === "speaker" ? save(enrolment, files, groups) : collect({ enrolment, words, groups }, word, files);
  return {
    about: `${word && `${quoted(word)} `}for ${enrolment.name}`,
    send,
    tell,
    isShown: () => screen.enrolment === enrolment,
  };
}

/** Keep the good takes, and enrol once there are enough. */
async function collect({ enrolment, words, groups }, word, files) {
  const refused = [];
  for (const file of files) {
    await keepTake(enrolment, word, file).catch((error) =>
      mayPass(error) ? Promise.reject(error) : refused.push(refusal(error)),
    );
  }
  if (refused.length) return message("warn", refused[0].title, [...new Set(refused.flatMap((each) => each.lines))]);
  const next = nextWord(enrolment, words);
  if (next === undefined) return saveTakes(enrolment, words, groups);
  const taken = `Take ${takesOf(enrolment, word).length} of ${TAKES}`;
  return word
    ? message("good", `${taken} for ${quoted(word)}`)
    : message("good", taken, "Now record the same phrase again.");
}

export function render() {
  const { enrolment, words } = screen;
  const { name, kind, saved, told } = enrolment;
  prompts.closest("label").hidden = kind !== "prompts";
  $("enrol-progress").value = progress(enrolment, words);
  const done = saved && !saved.unfinished && told?.tone === "good" && !enrolment.takes.length;
  draw(
    $("enrol-result"),
    notice(told, done && actions(button("Verify it", () => visit("verify", name), { class: "primary" }))),
  );
  draw($("enrol-prompt"), kind === "speaker" ? passage() : takeByTake({ ...screen }));
}

function progress(enrolment, words) {
  const { saved, takes } = enrolment;
  if (saved && !takes.length) return saved.speech_seconds / (saved.speech_seconds + saved.more_speech_seconds);
  const held = words.reduce((sum, word) => sum + Math.min(takesOf(enrolment, word).length, TAKES), 0);
  return held && held / (TAKES * words.length);
}

const passage = () => [
  hint("Talk about anything in your usual voice, in one go or several. Or read this aloud:"),
  el("blockquote", {}, PASSAGE),
];

function takeByTake({ enrolment, words, groups }) {
  const { kind, takes } = enrolment;
  const next = nextWord(enrolment, words);
  const finish = () =>
    attempt(enrolment, "told", async () => change(enrolment, { told: await saveTakes(enrolment, words, groups) }));
  const row = (take) => {
    const remove = () => change(enrolment, { takes: enrolment.takes.filter((each) => each !== take), told: null });
    return el(
      "li",
      {},
      el("span", {}, take.file.name),
      button("Remove", remove, { "aria-label": `Remove ${take.file.name}` }),
    );
  };
  return [
    kind === "passphrase"
      ? hint(`Choose a phrase of a few words that only you know. Record it ${TAKES} times, one at a time.`)
      : hint(`A challenge asks for five of these words in a fresh order. Record each ${TAKES} times, one at a time.`),
    next && el("blockquote", { class: "prompt", "aria-live": "polite" }, `Say ${quoted(next)}`),
    takes.length && folded(`Takes so far: ${takes.length}`, el("ul", { class: "takes" }, takes.map(row))),
    takes.length && next === undefined && actions(button("Enrol these takes", finish, { class: "primary" })),
  ];
}
