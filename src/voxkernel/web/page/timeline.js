// Who speaks when: a lane for each speaker, and a player that a press on a turn sets going.

import { $, el } from "./dom.js";
import { clock } from "./format.js";
import { change } from "./state.js";
import { button, folded, hint } from "./widgets.js";

const MARKS = 4; // on the axis, after zero

export const speakerOf = (turn) => (turn.enrolled ? turn.speaker : `${turn.speaker} (not recognised)`);

/** `recording` is a state: `{ turns, url, position, playable }`. */
export function timeline(recording) {
  const { turns, url, position, playable } = recording;
  const length = turns.reduce((last, turn) => Math.max(last, turn.end), 0);
  const share = (seconds) => `${(100 * Math.min(seconds, length)) / length}%`;
  const play = (turn) => {
    const player = $("timeline-player");
    player.currentTime = turn.start;
    player.play().catch(() => {}); // a failure also reaches `onerror`, and a pause is none
  };
  const span = (turn) => `${clock(turn.start)}–${clock(turn.end)}`;
  const bar = (turn) =>
    el("span", {
      class: turn.enrolled ? "turn enrolled" : "turn",
      title: span(turn),
      style: { left: share(turn.start), width: share(turn.end - turn.start) },
      onclick: () => play(turn),
    });
  const lane = (speaker) => {
    const own = turns.filter((turn) => speakerOf(turn) === speaker);
    const talk = own.reduce((sum, turn) => sum + turn.end - turn.start, 0);
    const track = el("div", { class: "track", "aria-hidden": "true" }, own.map(bar));
    return el("div", { class: "lane" }, el("p", {}, el("b", {}, speaker), ` ${clock(talk)}`), track);
  };
  const marks = Array.from({ length: MARKS + 1 }, (_, at) => el("span", {}, clock((at * length) / MARKS)));
  const player = el("audio", {
    id: "timeline-player",
    "data-key": url,
    "aria-label": "The recording",
    controls: "",
    src: url,
    hidden: !playable,
    ontimeupdate: ({ target }) => change(recording, { position: target.currentTime }),
    onerror: () => change(recording, { playable: false }),
  });
  const row = (turn) =>
    el(
      "li",
      {},
      button(`${span(turn)} ${speakerOf(turn)}`, () => play(turn)),
    );
  return [
    el(
      "div",
      { class: "timeline", style: { "--position": share(position) } },
      [...new Set(turns.map(speakerOf))].map(lane),
      el("div", { class: "axis hint", "aria-hidden": "true" }, marks),
    ),
    player,
    !playable && hint("This browser cannot play that kind of file."),
    folded("The turns as a list", el("ul", { class: "rows" }, turns.map(row))),
  ];
}
