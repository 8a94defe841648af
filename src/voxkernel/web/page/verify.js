// Verify, and show why the answer is what it is.

import { call } from "./api.js";
import { scoreChart } from "./chart.js";
import { $, el, facts, fill, hint, isFilled, notice } from "./dom.js";
import { capital, moment, percent, seconds } from "./format.js";
import { Recorder } from "./recorder.js";
import { reporting } from "./refusals.js";

const RATES = [0.001, 0.01, 0.05];
const SUGGESTIONS = 500;
const ADVICE = {
  other_voice: "If it is you, try again somewhere quiet, at more length, with the microphone that you enrolled with.",
  replay: "This recording has been used before. Make a new one.",
  enrol_again: "This voiceprint's old model cannot vouch for such a match. Enrol again.",
};

const [name, far, result, detail] = ["name", "far", "result", "detail"].map((id) => $(`verify-${id}`));

export function setUp(settings) {
  const option = (rate) => new Option(`1 in ${Math.round(1 / rate).toLocaleString("en")} (${percent(rate)})`, rate);
  fill(far, [...new Set([settings.far, ...RATES])].sort((a, b) => a - b).map(option)).value = settings.far;
  const ready = () => isFilled(name, result, "Type a name first");
  new Recorder($("verify-recorder"), { label: "Record to verify", result, ready, onAudio });
}

export function show() {
  reporting(result, async () => {
    const people = await call("GET", ["speakers"]);
    fill($("names"), people.slice(0, SUGGESTIONS).map((person) => el("option", { value: person.name })));
    if (people.length === 1) name.value ||= people[0].name;
  });
}

async function onAudio(audio) {
  fill(result); // an old "accepted" must never stand for a new attempt
  fill(detail);
  const options = { audio, far: far.value, explain: true };
  const decision = await call("POST", ["speakers", name.value.trim(), "verify"], options);
  fill(result, verdict(decision));
  fill(
    detail,
    scoreChart(decision),
    facts({
      "Strangers let in": percent(decision.far),
      "Owner refused": percent(decision.expected_frr),
      "Speech heard": seconds(decision.speech_seconds),
      Channel: capital(decision.condition),
    }),
  );
}

function verdict(decision) {
  if (decision.accepted) {
    const learnt = decision.adapted ? " The voiceprint has learnt from this recording." : "";
    return notice("good", `Accepted as ${decision.name}`, `The score is above the threshold.${learnt}`);
  }
  const locked = decision.locked_until && hint(`The name is now locked until ${moment(decision.locked_until)}.`);
  return notice("bad", `Not accepted as ${decision.name}`, ADVICE[decision.reason], locked);
}
