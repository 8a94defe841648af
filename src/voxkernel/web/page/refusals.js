// A refusal in lay words: what went wrong, with which file, and what to do differently.

import { Refusal } from "./api.js";
import { message } from "./widgets.js";

// A title, what to do, and whether the server's message adds something, such as a limit.
const ABOUT_A_FILE = {
  no_speech: ["No speech was heard", "Watch that the level meter moves when you talk, and speak aloud."],
  too_short: ["That was too short", "Record again, and keep talking for a little longer."],
  clipped: ["That was too loud", "Move back from the microphone, or turn its level down."],
  unreadable: ["That file cannot be read as sound", "Try a WAV, FLAC, MP3, M4A or Ogg file."],
  invalid_samples: ["That file is damaged", "Save it again, or record anew."],
  no_audio: ["There is no sound in it", "Record again, and speak before you press stop."],
  needs_channel: ["Its channels hold different people", "Save one person's channel as a file of its own."],
  too_large: ["That is too much audio", "Use a shorter recording.", true],
  mixed_speakers: ["That does not sound like one person", "Check the name, and record with nobody else talking."],
  repeated_audio: ["That recording has been used already", "A copy teaches nothing. Make a new one."],
  several_takes: ["That holds more than one take", "Say the word once in each recording."],
  bad_archive: ["That is not a file of saved words", "Choose a file that “Save a copy” made."],
};
// The same recording may well get through later.
const PASSING = {
  offline: ["The server did not answer", "Check that it is running, and try again."],
  busy: ["The server is busy", "Try again in a moment."],
  timeout: ["Sending took too long", "Check the network, and try again."],
  store_error: ["The server cannot reach its records", "Try again in a moment."],
  failed: ["The server failed", "Try again. If it goes on, tell whoever runs the server."],
  unauthorized: ["The server does not know this key", "Open the link that it printed when it last started."],
};
const OTHERS = {
  unknown_name: ["That name is not known", "Check the spelling and capitals. It may have been deleted."],
  name_taken: ["That name is taken", "Nothing was changed. Choose another."],
  stale_version: ["That has changed since it was shown", "Nothing was done. Look again."],
  bad_challenge: ["Those words have expired", "Get new words, and say them within two minutes."],
  locked: ["Locked after too many rejections", "Wait, or unlock the name under People."],
  unsupported_far: ["The server cannot vouch for so few strangers", "Choose a larger share."],
  missing_system: ["This server's model cannot do that", "", true],
  forbidden: ["This key may not do that", "", true],
  microphone_denied: ["The microphone is blocked", "Allow it in the address bar, or choose a file instead."],
  microphone_missing: ["No microphone can be used", "Plug one in, close other programs that use it, or choose a file."],
  microphone_insecure: ["Recording needs a secure page", "Open it over HTTPS or on localhost, or choose a file."],
  microphone_lost: ["The microphone was unplugged", "Plug it in again."],
  interrupted: ["The microphone was stopped", "You went on to something else."],
};
const ADVICE = { ...ABOUT_A_FILE, ...PASSING, ...OTHERS };
const FOR_PROGRAMMERS = /(^|\s)--\w|`|\w=True|\\[uUx][\da-f]{2}/;

export const mayPass = (error) => error.code in PASSING;

/** The message for an error. */
export function refusal(error) {
  if (!(error instanceof Refusal)) console.error(error);
  const [title, advice, withDetail] = ADVICE[error.code] ?? ["That did not work", "", true];
  const files = error.code in ABOUT_A_FILE ? filesAtFault(error) : [];
  return message("warn", title, files.length && `In ${files.join(", ")}.`, advice, withDetail && plain(error.message));
}

/** The server puts them before the cause, as in "a.wav, b.wav: too quiet". */
export function filesAtFault({ files, message: text }) {
  if (files.length === 1) return files;
  const leads = (line, name) => [", ", ": "].some((after) => `, ${line}`.includes(`, ${name}${after}`));
  return files.filter((name) => text.split("\n").some((line) => leads(line, name)));
}

/** The server's own words, less any sentence that is meant for a programmer. */
export function plain(text) {
  const sentences = text.replace(/([.?]) +/g, "$1\n").split("\n");
  return sentences.filter((sentence) => !FOR_PROGRAMMERS.test(sentence)).join(" ");
}
