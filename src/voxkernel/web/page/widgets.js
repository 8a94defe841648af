// The small parts that every screen is made of.

import { el } from "./dom.js";

/** A button that ignores further presses until its action has finished. */
export function button(label, action, attributes = {}) {
  const onclick = async ({ currentTarget: pressed }) => {
    if (pressed.hasAttribute("aria-disabled")) return;
    pressed.setAttribute("aria-disabled", "true"); // `disabled` would take the keyboard's focus away
    try {
      await action();
    } finally {
      pressed.removeAttribute("aria-disabled");
    }
  };
  return el("button", { type: "button", "data-key": attributes["aria-label"] ?? label, onclick, ...attributes }, label);
}

export function actions(...buttons) {
  return buttons.flat().some(Boolean) && el("div", { class: "actions", "data-key": "actions" }, buttons);
}

export const hint = (text) => el("p", { class: "hint" }, text);
export const empty = (text) => el("p", { class: "empty" }, text);
export const folded = (summary, ...content) => el("details", {}, el("summary", {}, summary), content);

/** A message is data, which a state can hold. `tone` is good, warn or bad. */
export const message = (tone, title, ...lines) => ({ tone, title, lines: lines.flat().filter(Boolean) });

/** A message, if there is one, with the elements that go under it. */
export function notice(told, ...extras) {
  if (!told) return null;
  const lines = told.lines.map((line) => el("p", {}, line));
  return el("div", { class: `notice ${told.tone}` }, el("strong", {}, told.title), lines, extras);
}

export function facts(pairs) {
  const fact = ([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value));
  return el("dl", { class: "facts" }, Object.entries(pairs).map(fact));
}

export function table(caption, headings, rows) {
  const row = (tag, cells) =>
    el(
      "tr",
      {},
      cells.map((cell) => el(tag, {}, cell)),
    );
  const body = el(
    "tbody",
    {},
    rows.map((cells) => row("td", cells)),
  );
  return el("table", {}, el("caption", {}, caption), el("thead", {}, row("th", headings)), body);
}
