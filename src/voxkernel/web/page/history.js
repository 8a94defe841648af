// A person's history: every login, search, change and lock, the latest first and a page at a time.

import { call } from "./api.js";
import { capital, moment, score } from "./format.js";
import { attempt, change } from "./state.js";
import { actions, button, hint, table } from "./widgets.js";

const PAGE = 10;
const EVENTS = {
  enroll: "Enrolled",
  append: "Speech added",
  replace: "Voiceprint replaced",
  adapt: "Learnt from a recording",
  rollback: "Update undone",
  import: "Imported",
  upgrade: "Moved to a newer model",
  lock: "Locked",
  unlock: "Unlocked",
};
const OUTCOMES = { accepted: "accepted", rejected: "rejected", locked: "refused while locked" };
const REASONS = {
  other_voice: "not close enough",
  replay: "a recording used before",
  wrong_words: "the wrong words",
  enrol_again: "the voiceprint is too old",
};

/** `{ entries, earlier }`: those that are `held`, and the page after them. */
export async function readHistory(name, held = []) {
  const page = (await call("GET", ["audit"], { name, limit: PAGE + 1, before: held.at(-1)?.id })).reverse();
  return { entries: [...held, ...page.slice(0, PAGE)], earlier: page.length > PAGE };
}

/** `record` is a state with a `name`, and with what `readHistory` gave. */
export function history(record) {
  const { name, entries, earlier } = record;
  if (!entries.length) return hint("Nothing has been recorded about this name.");
  const more = () => attempt(record, "told", async () => change(record, await readHistory(name, entries)));
  const rows = entries.map((entry) => [event(entry), moment(entry.time), score(entry.threshold), score(entry.score)]);
  return [
    table("History", ["What happened", "When", "Needed", "Score"], rows),
    earlier && actions(button("Show earlier", more)),
  ];
}

function event({ verb, outcome, reason, group }) {
  if (verb === "join" || verb === "leave") return `${verb === "join" ? "Put in" : "Taken out of"} ${group}`;
  if (outcome === "done") return EVENTS[verb] ?? capital(verb);
  if (verb !== "verify") return outcome === "accepted" ? "Found in a search" : "Passed over in a search";
  return `Login ${OUTCOMES[outcome] ?? outcome}${reason in REASONS ? `: ${REASONS[reason]}` : ""}`;
}
