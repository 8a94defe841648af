// What can be done about the last answer: correct it, or undo what it taught.

import { askText } from "./dialog.js";
import { quoted } from "./format.js";
import { edit, undo } from "./vocabulary.js";
import { actions, button, folded, hint, notice } from "./widgets.js";

/** The message in `slot`, with Undo if that is where the last lesson was told. */
export function outcome(vocabulary, slot) {
  const lesson = vocabulary.undo?.slot === slot && vocabulary.undo;
  const label = lesson.takes > 1 ? "Undo these takes" : "Undo this take";
  return notice(vocabulary[slot], lesson && actions(button(label, () => undo(vocabulary, lesson))));
}

/** Buttons for the word that was really said: the likeliest first, then every other. `teachAs(word)` does it. */
export function corrections(vocabulary, heard, slot, teachAs) {
  const correct = (word) => edit(vocabulary, slot, () => teachAs(word));
  const said = (word) => button(`I said ${quoted(word)}`, () => correct(word));
  const others = vocabulary.words.map((entry) => entry.word).filter((word) => word !== heard.word);
  const likely = heard.runners_up.map((each) => each.word).filter((word) => others.includes(word));
  const saidNew = async () => {
    const word = await askText(`What did ${vocabulary.user} say?`, { label: "Word", verb: "Teach it" });
    if (word) await correct(word);
  };
  return [
    heard.word !== null && hint("Was it another word?"),
    actions(likely.map(said)),
    folded(
      "Another word",
      actions(others.filter((word) => !likely.includes(word)).map(said), button("A new word", saidNew)),
    ),
  ];
}
