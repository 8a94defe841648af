// Check a person's words, and follow the advice.

import { el } from "./dom.js";
import { count, quoted } from "./format.js";
import { attempt, change } from "./state.js";
import { forgetWord, moveTake, readyToTeach, removeTake } from "./takes.js";
import { inTurn, read, request } from "./vocabulary.js";
import { actions, button, message, notice } from "./widgets.js";

export function check(vocabulary) {
  const work = async () => {
    await read(vocabulary);
    change(vocabulary, { report: await request(vocabulary, "GET", ["check"]) });
  };
  return attempt(vocabulary, "listing", () => inTurn(vocabulary, work));
}

export function advice(vocabulary) {
  const { tested, accepted, advice: pieces } = vocabulary.report;
  const told = tested
    ? message(
        pieces.length ? "warn" : "good",
        `${Math.round(accepted * tested)} of ${count(tested, "take")} recognised`,
        "Each was tried against the other takes.",
      )
    : message("warn", "Too few takes to check", "Add a second take of each word.");
  const row = (piece) =>
    el("li", { "data-key": piece.text }, el("p", {}, piece.text), actions(remedies(vocabulary, piece)));
  return notice(told, pieces.length && el("ul", { class: "advice" }, pieces.map(row)));
}

function remedies(vocabulary, { do: remedy, word, id, other }) {
  const move = async () => {
    await moveTake(vocabulary, id, other);
    await check(vocabulary);
  };
  const replace = async () => {
    if (!(await removeTake(vocabulary, word, id))) return;
    readyToTeach(vocabulary, word);
    if (vocabulary.words.length) await check(vocabulary);
  };
  const replaceButton = button("Remove it, and record another", replace);
  return {
    move_take: [button(`Move it to ${quoted(other)}`, move), replaceButton],
    remove_take: [replaceButton],
    add_take: [button(`Record ${quoted(word)} again`, () => readyToTeach(vocabulary, word))],
    change_word: [word, other].map((each) => button(`Forget ${quoted(each)}`, () => forgetWord(vocabulary, each))),
  }[remedy];
}
