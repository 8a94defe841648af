// One person's enrolment of one kind, in as many steps as it takes.

import { call, find } from "./api.js";
import { choose } from "./dialog.js";
import { KINDS, count, percent, seconds } from "./format.js";
import { filesAtFault } from "./refusals.js";
import { change, remembered } from "./state.js";
import { message } from "./widgets.js";

export const TAKES = 3; // of a pass-phrase, or of each word for challenges
export const PHRASE = [""]; // a pass-phrase is one word, which the page is never told

/** `saved` is the server's last answer. `takes` are `{ word, file }`, and wait until there are enough. */
export const enrolmentOf = remembered((name, kind) => ({
  name,
  kind,
  saved: null,
  takes: [],
  numbered: 0,
  told: null,
}));

export const takesOf = (enrolment, word) => enrolment.takes.filter((take) => take.word === word);
export const nextWord = (enrolment, words) => words.find((word) => takesOf(enrolment, word).length < TAKES);

function dropTakes(enrolment, isDropped) {
  change(enrolment, { takes: enrolment.takes.filter((take) => !isDropped(take)) });
}

/** Forget what was saved, if the person has been deleted or changed since. */
export async function recall(enrolment) {
  const { name, saved } = enrolment;
  if (saved && !isAsSaved(await find(["speakers", name]), saved) && enrolment.saved === saved) {
    change(enrolment, { saved: null, told: null });
  }
}

const isAsSaved = (person, saved) =>
  person?.versions.findLast((each) => each.system === saved.system)?.time === saved.updated;

/** Check one take at once, and keep it. Its number tells it from others of the same file name. */
export async function keepTake(enrolment, word, given) {
  if (enrolment.takes.some((take) => take.given === given)) return; // it is being sent again
  await call("POST", ["takes", "check"], { audio: [given] });
  const name = `${word && `${word}/`}${++enrolment.numbered}. ${given.name}`;
  change(enrolment, { takes: [...enrolment.takes, { word, given, file: new File([given], name) }] });
}

/** Of takes that the server will not have, only those at fault are dropped. */
export async function saveTakes(enrolment, words, groups) {
  const sent = enrolment.takes.filter((take) => words.includes(take.word));
  try {
    return await save(
      enrolment,
      sent.map((take) => take.file),
      groups,
      () => dropTakes(enrolment, (take) => sent.includes(take)),
    );
  } catch (error) {
    if (error.files) dropTakes(enrolment, (take) => filesAtFault(error).includes(take.file.name));
    throw error;
  }
}

/** Gives the message to show. */
export async function save(enrolment, audio, groups, onSaved = () => {}) {
  const { name, kind } = enrolment;
  const how = await permission(enrolment);
  if (!how) return message("warn", `Nothing was changed for ${name}`, "For somebody else, type another name.");
  const options = { audio, group: groups, passphrase: kind === "passphrase", prompts: kind === "prompts", ...how };
  change(enrolment, { saved: await call("POST", ["speakers", name, "enroll"], options) });
  onSaved();
  return report(enrolment.saved);
}

/** Only an unfinished enrolment that this tab made is added to unasked. */
async function permission({ name, kind, saved }) {
  const person = await find(["speakers", name]);
  if (!person) return {};
  if (saved?.unfinished && isAsSaved(person, saved)) return { append: true, version: saved.version };
  const held = person.systems.includes(kind);
  const answers = { append: { label: "Add to it" }, ...(held && { replace: { label: "Replace it", danger: true } }) };
  const detail = held
    ? "Add only if this is the same person speaking. Replacing erases the old voiceprint for good."
    : `Add “${KINDS[kind]}” as another way to be verified? Do so only if this is the same person speaking.`;
  const answer = await choose(`${name} is enrolled already`, detail, answers);
  return answer && (held ? { [answer]: true } : {});
}

function report(person) {
  const { name, files, speech_seconds: held, more_speech_seconds: missing, warnings, expected_frr: refused } = person;
  const summary = `${seconds(held)} of speech from ${count(files, "recording")}.`;
  if (person.unfinished)
    return message(
      "good",
      `About ${Math.ceil(missing)} s more, please`,
      `So far ${name} has ${summary} Record again to add to it.`,
    );
  const warning = `But about ${percent(refused)} of their attempts will fail. Add more speech, from a good microphone in a quiet place.`;
  return message("good", `${name} is enrolled`, summary, warnings.length && warning);
}
