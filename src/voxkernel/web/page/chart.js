// A score and its threshold, against the scores to expect of strangers and of the owner.

import { el } from "./dom.js";
import { score } from "./format.js";

const SVG = "http://www.w3.org/2000/svg";

export function scoreChart(decision) {
  const { edges, impostors, owners } = decision.distributions;
  const low = Math.min(edges[0], decision.score - 1, decision.threshold - 1);
  const high = Math.max(edges.at(-1), decision.score + 1, decision.threshold + 1);
  const across = (value) => (100 * (value - low)) / (high - low);
  const placed = (value, element) => {
    element.style.setProperty("--at", `${across(value)}%`);
    element.style.setProperty("--shift", `${across(value)}%`); // keeps a label inside the chart
    return element;
  };
  const mark = (kind, text) =>
    placed(decision[kind], el("div", { class: `mark ${kind}` }, el("span", {}, `${text} ${score(decision[kind])}`)));

  const plot = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" });
  for (const [kind, shares] of Object.entries({ impostors, owners })) {
    plot.append(svg("path", { class: kind, d: outline(edges.map(across), shares) }));
  }
  const labels = ticks(low, high).map((at) => placed(at, el("span", { class: "tick-label" }, score(at, 0))));
  const description =
    `The score, ${score(decision.score)}, is ${decision.score >= decision.threshold ? "above" : "below"} the threshold, ` +
    `${score(decision.threshold)}. Strangers typically score ${score(median(edges, impostors), 0)}, ` +
    `and the owner ${score(median(edges, owners), 0)}.`;
  const marks = [mark("threshold", "Threshold"), mark("score", "This recording")];
  return el(
    "figure",
    {},
    el("div", { class: "chart", role: "img", "aria-label": description }, plot, labels, marks),
    el(
      "figcaption",
      {},
      el("b", { class: "impostors" }, "Strangers"),
      el("b", { class: "owners" }, "The owner"),
      el("span", { class: "hint" }, "Expected scores, each curve scaled to its peak"),
    ),
  );
}

function svg(tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** The histogram, lightly smoothed, as a curve through the midpoints between bins. */
function outline(edges, shares) {
  const smooth = (values) => values.map((value, at) => (values[at - 1] ?? 0) + 2 * value + (values[at + 1] ?? 0));
  const heights = smooth(smooth(shares));
  const peak = Math.max(...heights);
  const y = (at) => (at < heights.length ? 100 - (100 * heights[at]) / peak : 100);
  const bends = heights.map((_, at) => {
    const end = at + 1 < heights.length ? (y(at) + y(at + 1)) / 2 : 100;
    return `Q${(edges[at] + edges[at + 1]) / 2} ${y(at)} ${edges[at + 1]} ${end}`;
  });
  return `M${edges[0]} 100${bends.join("")}`;
}

function ticks(low, high) {
  const step = [2, 5, 10, 20].find((each) => (high - low) / each <= 8) ?? 50;
  const first = Math.floor(low / step) + 1;
  return Array.from({ length: Math.ceil(high / step) - first }, (_, at) => (first + at) * step);
}

function median(edges, shares) {
  let below = 0;
  return edges.at(shares.findIndex((share) => (below += share) >= 0.5));
}
