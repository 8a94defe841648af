// Changes to a word or to one take of it, as a tile or a piece of advice asks for them.

import { askText, confirmed } from "./dialog.js";
import { $ } from "./dom.js";
import { quoted } from "./format.js";
import { change } from "./state.js";
import { edit, learn, request, reread } from "./vocabulary.js";
import { message } from "./widgets.js";

const LONGEST_SENTENCE = 500;

/** Gives whether it was done. */
async function alter(vocabulary, done, ...call) {
  let made = false;
  await edit(vocabulary, "listing", async () => {
    await request(vocabulary, ...call);
    made = true;
    await reread(vocabulary);
    return message("good", done);
  });
  return made;
}

export async function forgetWord(vocabulary, word) {
  if (await confirmed(`Forget ${quoted(word)} for ${vocabulary.user}?`, "Forget it")) {
    await alter(vocabulary, `${quoted(word)} is forgotten`, "POST", ["forget"], { word });
  }
}

export async function renameWord(vocabulary, word) {
  const name = await askText(`Rename ${quoted(word)} for ${vocabulary.user}`, {
    label: "New name",
    verb: "Rename",
    value: word,
  });
  if (name) await alter(vocabulary, `${quoted(word)} is now ${quoted(name)}`, "POST", ["rename"], { word, new: name });
}

export async function setSentence(vocabulary, { word, sentence: before }) {
  const field = { label: "Sentence", verb: "Save", value: before ?? "", optional: true, longest: LONGEST_SENTENCE };
  const sentence = await askText(`What should ${quoted(word)} say aloud for ${vocabulary.user}?`, field);
  if (sentence !== null)
    await alter(vocabulary, `${quoted(word)} says ${quoted(sentence || word)}`, "POST", ["sentence"], {
      word,
      sentence,
    });
}

/** Gives whether it was done. */
export async function removeTake(vocabulary, word, id) {
  const sure = await confirmed(`Remove this take of ${quoted(word)} for ${vocabulary.user}?`, "Remove it");
  return Boolean(sure) && alter(vocabulary, `A take of ${quoted(word)} is removed`, "DELETE", ["takes", id]);
}

export function moveTake(vocabulary, id, word) {
  const move = async () =>
    learn(vocabulary, await request(vocabulary, "POST", ["takes", id, "move"], { word }), "listing");
  return edit(vocabulary, "listing", move);
}

export async function askWhereTo(vocabulary, word, id) {
  const suggestions = vocabulary.words.map((entry) => entry.word).filter((other) => other !== word);
  const target = await askText(`Move this take of ${quoted(word)} for ${vocabulary.user}`, {
    label: "To the word",
    verb: "Move it",
    suggestions,
  });
  if (target) await moveTake(vocabulary, id, target);
}

export function readyToTeach(vocabulary, word) {
  $("teach-word").value = word;
  change(vocabulary, { teaching: message("good", `Ready for a take of ${quoted(word)}`), undo: null });
  $("teach-recorder").querySelector(".record").focus();
}
