// Reading what was typed, and offering what could be.

import { $, draw, el } from "./dom.js";
import { percent } from "./format.js";

const RATES = [0.001, 0.01, 0.05];

/** Text as the server stores it, without the invisible marks that come along when it is pasted. */
export function cleaned(text) {
  return text
    .replace(/[\p{Bidi_Control}\u200b\ufeff]/gu, "")
    .replace(/\p{Cc}/gu, " ")
    .trim()
    .normalize();
}

export const typed = (input) => cleaned(input.value);
export const listed = (text, separator) => [...new Set(text.split(separator).map(cleaned).filter(Boolean))];

/** Mark a field that must be mended, and put the cursor there. */
export function pointAt(input) {
  input.setAttribute("aria-invalid", "true");
  input.addEventListener("input", () => input.removeAttribute("aria-invalid"), { once: true });
  input.focus();
}

export function suggest(datalist, values) {
  draw(
    datalist,
    values.map((value) => el("option", { value })),
  );
}

/** `choices` are pairs of a value and its label. What was chosen stays chosen, if it is still offered. */
export function offer(select, choices) {
  draw(
    select,
    choices.map(([value, label]) => el("option", { value, "data-key": value }, label)),
  );
}

/** False-accept rates to choose from, with the server's own chosen. */
export function offerRates(select, usual) {
  const choice = (rate) => [rate, `1 in ${Math.round(1 / rate).toLocaleString("en")} (${percent(rate)})`];
  offer(select, [...new Set([usual, ...RATES])].sort((a, b) => a - b).map(choice));
  select.value = usual;
}

/** Go to another screen, with this name in its form. */
export function visit(screen, name) {
  $(`${screen}-name`).value = name;
  location.hash = screen;
}
