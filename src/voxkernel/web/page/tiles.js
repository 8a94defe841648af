// A tile for each word, with its takes.

import { el } from "./dom.js";
import { count, quoted, seconds } from "./format.js";
import { askWhereTo, forgetWord, readyToTeach, removeTake, renameWord, setSentence } from "./takes.js";
import { ADVISED_TAKES } from "./vocabulary.js";
import { actions, button, folded, hint } from "./widgets.js";

export function tiles(vocabulary) {
  return el(
    "ul",
    { class: "tiles", "data-key": vocabulary.user },
    vocabulary.words.map((entry) => tile(vocabulary, entry)),
  );
}

function tile(vocabulary, entry) {
  const { word, takes, sentence } = entry;
  const missing = ADVISED_TAKES - takes.length;
  return el(
    "li",
    { "data-key": word },
    el("h3", {}, word),
    sentence && el("p", {}, `Says ${quoted(sentence)}`),
    hint(count(takes.length, "take") + (missing > 0 ? `, needs ${missing} more` : "")),
    actions(
      button("Add a take", () => readyToTeach(vocabulary, word), { "aria-label": `Add a take of ${word}` }),
      button("Forget", () => forgetWord(vocabulary, word), { class: "danger", "aria-label": `Forget ${word}` }),
    ),
    folded(
      "Takes, name and sentence",
      el(
        "ul",
        { class: "takes" },
        takes.map((take) => takeRow(vocabulary, word, take)),
      ),
      actions(
        button("Rename", () => renameWord(vocabulary, word), { "aria-label": `Rename ${word}` }),
        button("Sentence", () => setSentence(vocabulary, entry), { "aria-label": `Sentence of ${word}` }),
      ),
    ),
  );
}

function takeRow(vocabulary, word, { take, id, file, seconds: length }) {
  return el(
    "li",
    { "data-key": id },
    el("span", {}, `Take ${take}: ${file}, ${seconds(length)}`),
    button("Move", () => askWhereTo(vocabulary, word, id), { "aria-label": `Move take ${take} of ${word}` }),
    button("Remove", () => removeTake(vocabulary, word, id), {
      class: "danger",
      "aria-label": `Remove take ${take} of ${word}`,
    }),
  );
}
