// A refusal says what to do differently. The server's messages name options that the page does not have.

import { Refusal } from "./api.js";
import { fill, hint, notice } from "./dom.js";

// A title, what to do, and whether the server's message adds something, such as a file's name or a limit.
const ADVICE = {
  no_speech: ["No speech was heard", "Watch that the level meter moves when you talk, and speak aloud."],
  too_short: ["That was too short", "Record again, and keep talking for a little longer."],
  clipped: ["That was too loud", "Move back from the microphone, or turn its level down."],
  unreadable: ["That file cannot be read as sound", "Try a WAV, FLAC, MP3, M4A or Ogg file."],
  no_audio: ["There is no sound in it", "Record again, and speak before you press stop."],
  needs_channel: ["Its channels hold different people", "Save one person's channel as a file of its own."],
  too_large: ["That is too much audio", "Use a shorter recording.", true],
  mixed_speakers: ["That does not sound like one person", "Check the name, and record with nobody else talking."],
  repeated_audio: ["That recording has been used already", "A copy teaches nothing. Make a new one."],
  unknown_name: ["Nobody is enrolled under that name", "Check the spelling and capitals, or enrol first."],
  name_taken: ["That name is enrolled already", "Choose another name, or say what to do with this one."],
  stale_version: ["The voiceprint has changed since this was shown", "Nothing was undone. Look at the history again."],
  locked: ["Locked after too many rejections", "Wait, or unlock the name under People.", true],
  unsupported_far: ["The model cannot vouch for so few strangers", "Choose a larger share.", true],
  missing_system: ["This server's model cannot do that", "", true],
  unauthorized: ["The server does not know this key", "Open the link that it printed when it last started."],
  forbidden: ["This key can only verify", "The page needs the server's full key."],
  busy: ["The server is busy", "Try again in a moment."],
  offline: ["The server did not answer", "Check that it is running, and try again."],
  microphone_denied: ["The microphone is blocked", "Allow it in the address bar, or choose a file instead."],
  microphone_missing: ["No microphone can be used", "Plug one in, close other programs that use it, or choose a file."],
  microphone_insecure: ["Recording needs a secure page", "Open it over HTTPS or on localhost, or choose a file."],
};

export function refusalNotice(error, ...extras) {
  if (!(error instanceof Refusal)) console.error(error);
  const [title, advice, withMessage] = ADVICE[error.code] ?? ["That did not work", error.message];
  return notice("warn", title, advice, withMessage && hint(error.message), ...extras);
}

/** Do the work, and show its refusal, if any, in `result`. */
export async function reporting(result, work) {
  try {
    return await work();
  } catch (error) {
    fill(result, refusalNotice(error));
  }
}
