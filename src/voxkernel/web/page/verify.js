// The Verify screen: a decision, and why it is what it is.

import { call, find } from "./api.js";
import { scoreChart } from "./chart.js";
import { $, draw, el, reveal } from "./dom.js";
import { offer, offerRates, pointAt, suggest, typed } from "./fields.js";
import { KINDS, capital, moment, percent, seconds } from "./format.js";
import { chosenGroup, offerGroups } from "./groups.js";
import { Listener } from "./listener.js";
import { Recorder } from "./recorder.js";
import { attempt, change, remembered } from "./state.js";
import { actions, button, empty, facts, hint, message, notice } from "./widgets.js";

const SUGGESTIONS = 20;
const GET_WORDS = message("warn", "Get the words to say first");
const REASONS = {
  other_voice:
    "The voice is not close enough to the one that is enrolled. If it is you, try again somewhere quiet, at more length, with the microphone that you enrolled with.",
  other_phrase:
    "The voice or the phrase is not close enough to the one that is enrolled. If it is you, say your pass-phrase as you did then.",
  wrong_words: "Those were not the words that were asked for, in that order. Get new words, and try again.",
  replay: "This recording has been used before. Make a new one.",
  enrol_again: "This voiceprint is too old to vouch for such a match. Enrol again.",
};

const [name, group, method, far] = ["name", "group", "method", "far"].map((id) => $(`verify-${id}`));
const UNDECIDED = { challenge: null, decision: null, told: null };
/** Who somebody says they are. `kind` is how they are to be verified. */
const claimOf = remembered((name, group) => ({ name, group, person: null, kind: null, ...UNDECIDED }));
let claim;
let listener;

export function setUp(settings) {
  offerRates(far, settings.far);
  new Recorder($("verify-recorder"), { label: "Record to verify", begin, result: $("verify-result") });
  listener = new Listener($("verify-listener"), {
    label: "Verify as I speak",
    idle: "It decides as soon as it can.",
    begin: beginLive,
  });
  for (const input of [name, group]) input.addEventListener("input", () => lookUp(enter()));
  method.addEventListener("input", () => {
    const kind = method.value;
    change(enter(), { kind });
  });
}

/** A decision is for the moment, and does not wait for its name to come back. */
export function enter() {
  listener.stop();
  claim = claimOf(typed(name), chosenGroup(group));
  change(claim, UNDECIDED);
  return claim;
}

export async function refresh() {
  await Promise.all([attempt(claim, "told", () => offerGroups(group)), lookUp(claim)]);
  if (claim.group !== chosenGroup(group)) await lookUp(enter()); // the group is gone
}

function lookUp(own) {
  return attempt(own, "told", async () => {
    const [similar] = await Promise.all([
      call("GET", ["speakers"], { search: own.name, group: own.group, limit: SUGGESTIONS }),
      meet(own),
    ]);
    const names = similar.map((person) => person.name);
    if (own === claim) suggest($("names"), names);
  });
}

/** Learn how the person can be verified. If they are gone, so is their decision. */
async function meet(own) {
  const person = /[^.]/.test(own.name) ? await find(["speakers", own.name]) : null;
  if (own.person && !person) change(own, UNDECIDED);
  change(own, { person, kind: person?.systems.includes(own.kind) ? own.kind : person?.systems[0] });
}

/** The claim, cleared for a new attempt: an old "accepted" must never stand for it. */
function readyClaim() {
  change(claim, { decision: null, told: claim.name ? null : message("warn", "Type a name first") });
  return claim.name ? claim : pointAt(name);
}

function begin() {
  const own = readyClaim();
  if (!own) return;
  const terms = { kind: own.kind, challenge: own.challenge?.challenge, far: far.value };
  const tell = (told) => change(own, { told });
  if (lacksWords(terms)) return tell(GET_WORDS);
  return { about: `as ${own.name}`, send: (audio) => decide(own, terms, audio), tell, isShown: () => own === claim };
}

async function decide(own, terms, audio) {
  change(own, { decision: null });
  await meet(own);
  const { challenge, far } = terms;
  const kind = terms.kind ?? own.kind; // the name may have been typed only just before
  if (isOutsider(own)) return outsider(own);
  if (lacksWords({ kind, challenge })) return GET_WORDS;
  if (own.challenge?.challenge === challenge) change(own, { challenge: null }); // it is good once
  const options = { audio, far, challenge, passphrase: kind === "passphrase", explain: !challenge };
  change(own, { decision: { ...(await call("POST", ["speakers", own.name, "verify"], options)), kind } });
  if (own !== claim) return message("warn", "The name was changed meanwhile", "The decision is under People.");
}

function beginLive() {
  const own = readyClaim();
  if (!own) return;
  const tell = (told) => change(own, { told });
  if (isOutsider(own)) return tell(outsider(own));
  const onEvent = ({ decision, speech_seconds: heard }) => {
    if (!decision) return tell(message("warn", "Keep talking", `${seconds(heard)} of speech so far.`));
    change(own, { decision: { ...decision, kind: "speaker" }, told: null });
    listener.stop();
    reveal($("verify-result"));
  };
  return { path: ["speakers", own.name, "session"], options: { far: Number(far.value) }, onEvent, tell };
}

const lacksWords = ({ kind, challenge }) => kind === "prompts" && !challenge;
const isOutsider = ({ person, group }) => person && group && !person.groups.includes(group);
const outsider = ({ name, group }) =>
  message("warn", `${name} is not in ${group}`, "Choose another group, or add them to it under People.");

export function render() {
  const { person, kind, decision, told } = claim;
  offer(
    method,
    (person?.systems ?? []).map((each) => [each, KINDS[each]]),
  );
  method.value = kind;
  method.closest("label").hidden = method.length < 2;
  $("verify-listener").hidden = kind !== "speaker";
  draw($("verify-prompt"), prompt(claim));
  draw($("verify-result"), notice(told ?? (decision && verdict(decision))));
  draw(
    $("verify-detail"),
    decision
      ? details(decision)
      : !told && empty("The score will appear here, against those of strangers and of the owner."),
  );
}

function prompt(own) {
  const say = (text) => el("blockquote", { class: "prompt" }, text);
  if (own.kind === "passphrase") return say("Say your pass-phrase.");
  if (own.kind !== "prompts") return own.kind && hint("Say anything, for five seconds or so.");
  const drawWords = () =>
    attempt(own, "told", async () => {
      change(own, UNDECIDED);
      change(own, { challenge: await call("POST", ["speakers", own.name, "challenge"]) });
    });
  return [
    own.challenge && say(`Say: ${own.challenge.prompt.join(", ")}`),
    actions(button("Get words to say", drawWords)),
  ];
}

function verdict(decision) {
  const { kind } = decision;
  if (decision.accepted) {
    const reason =
      kind === "speaker"
        ? "The voice is close enough to the one that is enrolled."
        : "The voice and the words both match.";
    return message(
      "good",
      `Accepted as ${decision.name}`,
      reason,
      decision.adapted && "The voiceprint has learnt from this recording.",
    );
  }
  const reason = kind === "passphrase" && decision.reason === "other_voice" ? "other_phrase" : decision.reason;
  const locked = decision.locked_until && `The name is now locked until ${moment(decision.locked_until)}.`;
  return message("bad", `Not accepted as ${decision.name}`, REASONS[reason] ?? REASONS.other_voice, locked);
}

function details(decision) {
  return [
    decision.distributions && scoreChart(decision),
    facts({
      "Strangers let in": percent(decision.far),
      "Owner refused": percent(decision.expected_frr),
      "Speech heard": seconds(decision.speech_seconds),
      Channel: capital(decision.condition),
    }),
  ];
}
