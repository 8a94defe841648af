// One person's words: their state, and teaching and recognising them.

import { Refusal, call, find } from "./api.js";
import { choose } from "./dialog.js";
import { count, percent, quoted } from "./format.js";
import { plain, refusal } from "./refusals.js";
import { attempt, change, remembered } from "./state.js";
import { message } from "./widgets.js";

export const ADVISED_TAKES = 3;

// Each of these is good only for the words as they were when it was made.
const NO_OFFERS = {
  undo: null, // { step, slot }: the last lesson, and the message that its button stands under
  tried: null, // { audio, heard }: a recording that can still be taught as another word
  overheard: null, // likewise, what the server heard hands-free
  report: null, // of the last check
};

/** `words` is null until it has been read. `teaching`, `trying`, `listening` and `listing` are messages. */
export const vocabularyOf = remembered((user) => ({ user, words: null, turn: Promise.resolve(), ...NO_OFFERS }));

export const request = ({ user }, method, path, options) => call(method, ["words", user, ...path], options);

/** One piece of work at a time for each person, so that an old answer never lands on top of a newer one. */
export function inTurn(vocabulary, work) {
  const done = vocabulary.turn.then(work);
  vocabulary.turn = done.catch(() => {});
  return done;
}

/** Read the words. If they are not as they were, whatever was offered about them is withdrawn. */
export async function read(vocabulary) {
  const words = (await find(["words", vocabulary.user])) ?? [];
  if (JSON.stringify(words) !== JSON.stringify(vocabulary.words))
    change(vocabulary, { words, ...NO_OFFERS, teaching: null, trying: null, listing: null });
}

/**
 * A change that was asked for while looking at the words. It is refused if they have changed since, as in
 * another tab. `work()` may give the message for `slot`.
 */
export function edit(vocabulary, slot, work) {
  const seen = vocabulary.words;
  const checked = async () => {
    await read(vocabulary);
    if (vocabulary.words !== seen) throw new Refusal("stale_version");
    const told = await work();
    if (told) change(vocabulary, { [slot]: told });
  };
  return attempt(vocabulary, slot, () => inTurn(vocabulary, checked));
}

/** After a change that has been made, a failure to read the words must not look like that change's failure. */
export async function reread(vocabulary) {
  change(vocabulary, NO_OFFERS);
  await attempt(vocabulary, "listing", () => read(vocabulary));
}

export async function teach(vocabulary, word, audio, slot) {
  const send = (move) => request(vocabulary, "POST", ["teach"], { audio, word, move });
  try {
    return await learn(vocabulary, await send(false), slot);
  } catch (error) {
    if (error.code !== "taught_as_another") throw error;
    const question = `Move it to ${quoted(word)}, for ${vocabulary.user}?`;
    if (await choose(question, plain(error.message), { move: { label: "Move it" } }))
      return learn(vocabulary, await send(true), slot);
    return message("warn", `Nothing was taught as ${quoted(word)}`);
  }
}

/** Take in the server's lesson, offer to undo it under `slot`, and give its message. */
export async function learn(vocabulary, { added, skipped, step }, slot) {
  await reread(vocabulary);
  change(vocabulary, { undo: step && { step, slot, takes: added.length } });
  const left = skipped.map(
    ({ file, error, message }) => `Left out ${file}. ${refusal(new Refusal(error, message)).title}.`,
  );
  if (!added.length) return message("warn", "Nothing new was taught", left);
  const { word } = added[0];
  const takes = vocabulary.words?.find((entry) => entry.word === word)?.takes.length ?? added.length;
  const next = takes < ADVISED_TAKES ? `Say it ${count(ADVISED_TAKES - takes, "more time")}.` : "It is ready to try.";
  const losers = [...new Set(added.map((take) => take.moved_from).filter(Boolean))];
  const moved = losers.length && `Moved from ${losers.map(quoted).join(" and ")}.`;
  return message(left.length ? "warn" : "good", `${quoted(word)} has ${count(takes, "take")}`, moved, next, left);
}

export function undo(vocabulary, { step, slot }) {
  return edit(vocabulary, slot, async () => {
    await request(vocabulary, "POST", ["undo"], { step });
    await reread(vocabulary);
    return message("good", "Undone", "The words are as they were before.");
  });
}

export async function recognize(vocabulary, audio) {
  change(vocabulary, { tried: null, undo: null });
  await read(vocabulary);
  if (!vocabulary.words.length) return message("warn", `${vocabulary.user} has no words yet`, "Teach a word first.");
  const [heard] = await request(vocabulary, "POST", ["recognize"], { audio });
  change(vocabulary, { tried: { audio, heard } });
  if (heard.word === null)
    return message("warn", "Not one of your words", "If it was one, say which below, and it will be learnt.");
  return message("good", heard.word, heard.sentence, `Confidence: ${percent(heard.confidence)}`);
}
