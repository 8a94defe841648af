// Enrol in as many steps as it takes.

import { call } from "./api.js";
import { $, actions, button, confirmed, el, fill, hint, isFilled, notice } from "./dom.js";
import { count, seconds } from "./format.js";
import { Recorder } from "./recorder.js";
import { refusalNotice } from "./refusals.js";

const PHRASE_TAKES = 3;
const PASSAGE =
  "The ferry left just after six, while the harbour was still grey. We shared a bag of oranges on the " +
  "upper deck and watched the gulls quarrel over nothing. By the time the island came into view, the sun " +
  "had burned through the fog, and somebody below had begun to play the accordion.";

const [name, phrase, progress, result] = ["name", "phrase", "progress", "result"].map((id) => $(`enrol-${id}`));
let begun = false; // whether the next recording adds to an enrolment
let takes = []; // of a pass-phrase, which the server needs all at once

export function setUp() {
  const ready = () => isFilled(name, result, "Type a name first");
  new Recorder($("enrol-recorder"), { label: "Record to enrol", result, ready, onAudio, multiple: true });
  for (const input of $("enrol").querySelectorAll("label input")) input.addEventListener("input", startAgain);
  startAgain();
}

/** The last enrolment may have been deleted meanwhile. */
export function show() {
  if (begun) startAgain();
}

function startAgain() {
  [begun, takes, progress.value] = [false, [], 0];
  fill(result);
  const advice = phrase.checked
    ? `Choose a phrase of a few words that only you know. Record it ${PHRASE_TAKES} times, one at a time.`
    : "Talk about anything in your usual voice, in one go or several. Or read this aloud:";
  fill($("enrol-prompt"), hint(advice), !phrase.checked && el("blockquote", {}, PASSAGE));
}

async function onAudio(files) {
  if (begun || !phrase.checked) return send(files, { append: begun });
  takes.push(...files);
  progress.value = takes.length / PHRASE_TAKES;
  if (takes.length >= PHRASE_TAKES) return send(takes.splice(0), {});
  fill(result, notice("good", `Take ${takes.length} of ${PHRASE_TAKES}`, "Now record the same phrase again."));
}

async function send(audio, how) {
  try {
    const options = { audio, passphrase: phrase.checked, ...how };
    report(await call("POST", ["speakers", name.value.trim(), "enroll"], options));
  } catch (error) {
    if (!begun) progress.value = 0;
    const remedy = error.code === "name_taken" ? choices(audio) : phrase.checked && !begun && hint(error.message);
    fill(result, refusalNotice(error, remedy));
  }
}

function choices(audio) {
  const resend = async (how) => {
    await send(audio, how);
    $("enrol-recorder").querySelector("button").focus(); // the pressed button is gone
  };
  const replace = async () =>
    (await confirmed(`Replace the voiceprint of ${name.value.trim()}?`, "Replace")) && resend({ replace: true });
  return actions(
    button("Add to it", () => resend({ append: true })),
    button("Replace it", replace, { class: "danger" }),
  );
}

function report(person) {
  const [held, missing] = [person.speech_seconds, person.more_speech_seconds];
  begun = true;
  progress.value = held / (held + missing);
  $("verify-name").value = person.name;
  const summary = `${seconds(held)} of speech from ${count(person.files, "recording")}.`;
  const verify = button("Verify it", () => (location.hash = "verify"), { class: "primary" });
  fill(
    result,
    missing
      ? notice("good", `About ${Math.ceil(missing)} s more, please`, `So far there is ${summary} Record again to add to it.`)
      : notice("good", `${person.name} is enrolled`, summary, actions(verify)),
    person.warnings.map((warning) => notice("warn", "Check this", warning)),
  );
}
