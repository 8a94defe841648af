// The "Who is this?" screen: a name for a clip or for the microphone, and the timeline of a recording.

import { call } from "./api.js";
import { $, draw } from "./dom.js";
import { offerRates } from "./fields.js";
import { clock, count, score } from "./format.js";
import { among, chosenGroup, offerGroups } from "./groups.js";
import { Listener } from "./listener.js";
import { Recorder } from "./recorder.js";
import { attempt, change, remembered } from "./state.js";
import { speakerOf, timeline } from "./timeline.js";
import { empty, folded, message, notice, table } from "./widgets.js";

const LIVE_TURNS = 8; // that stay listed

const [group, far] = ["who-group", "who-far"].map($);
/** What has been found in one group, at one rate. */
const searchOf = remembered((group, far) => ({
  terms: { group, far },
  turns: [],
  recording: null,
  toldTimeline: null,
}));
let search;
let listener;

export function setUp(settings) {
  new Recorder($("who-recorder"), { label: "Record to identify", begin: beginClip, result: $("who-result") });
  new Recorder($("timeline-recorder"), {
    label: "Record a conversation",
    begin: beginTimeline,
    result: $("timeline-result"),
    longestSeconds: settings.max_seconds,
  });
  listener = new Listener($("who-listener"), {
    label: "Listen live",
    idle: "It names each speaker in turn.",
    begin: beginLive,
    persists: true,
  });
  offerRates(far, settings.far);
  for (const select of [group, far]) select.addEventListener("input", enter);
}

export function enter() {
  listener.stop();
  search = searchOf(chosenGroup(group), Number(far.value));
  change(search, { told: null, candidates: [], speaking: null, toldLive: null });
}

export async function refresh() {
  await attempt(search, "told", () => offerGroups(group));
  if (search.terms.group !== chosenGroup(group)) enter(); // the group is gone
}

function job(own, slot, send) {
  return {
    about: among(own.terms.group),
    send,
    tell: (told) => change(own, { [slot]: told }),
    isShown: () => own === search,
  };
}

function beginClip() {
  const own = search;
  change(own, { told: null, candidates: [] });
  return job(own, "told", async (audio) => {
    change(own, { candidates: [] });
    const { name, searched, candidates } = await call("POST", ["identify"], { audio, ...own.terms });
    change(own, { candidates });
    if (!searched)
      return message("warn", "Nobody", "There is nobody to compare with. Enrol somebody for any words first.");
    const compared = `${audio[0].name} was compared with ${count(searched, "voice")}`;
    if (name === null) return message("bad", "Nobody", `${compared}, and none is close enough.`);
    return message("good", name, `${compared}. This one is the closest, and close enough.`);
  });
}

function beginTimeline() {
  const own = search;
  return job(own, "toldTimeline", async (audio) => {
    if (own.recording) URL.revokeObjectURL(own.recording.url);
    change(own, { recording: null });
    const turns = await call("POST", ["timeline"], { audio, ...own.terms });
    if (!turns.length) return message("warn", `Nobody speaks in ${audio[0].name}`);
    change(own, { recording: { turns, url: URL.createObjectURL(audio[0]), position: 0, playable: true } });
    const speakers = new Set(turns.map(speakerOf)).size;
    return message("good", `${count(speakers, "speaker")} in ${audio[0].name}`, "Press a turn to hear it.");
  });
}

function beginLive() {
  const own = search;
  change(own, { speaking: null, turns: [] });
  const onEvent = ({ event, ...turn }) =>
    change(
      own,
      event === "turn" ? { speaking: null, turns: [turn, ...own.turns].slice(0, LIVE_TURNS) } : { speaking: turn },
    );
  return {
    path: ["listen"],
    options: own.terms,
    onEvent,
    tell: (told) => change(own, { toldLive: told, speaking: null }),
  };
}

export function render() {
  const { told, candidates, speaking, turns, toldLive, recording, toldTimeline } = search;
  const closest = candidates.map((each) => [each.name, score(each.threshold), score(each.score)]);
  draw($("who-result"), notice(told));
  draw(
    $("who-detail"),
    closest.length && folded("The scores", table("Closest voices", ["Name", "Needed", "Score"], closest)),
  );
  const now = speaking && message(speaking.enrolled ? "good" : "warn", speakerOf(speaking), "is speaking.");
  draw($("live-result"), notice(toldLive ?? now));
  const spoken = turns.map((turn) => [speakerOf(turn), `${clock(turn.start)}–${clock(turn.end)}`]);
  draw($("live-detail"), spoken.length && table("Latest turns", ["Who", "When"], spoken));
  draw($("timeline-result"), notice(toldTimeline));
  draw(
    $("timeline-detail"),
    recording
      ? timeline(recording)
      : !toldTimeline && empty("Give a recording of a meeting or a call, to see who speaks when."),
  );
}
