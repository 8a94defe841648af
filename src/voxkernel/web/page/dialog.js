// Questions. Each names the person or word that it is about, since the form behind it may show another.

import { el } from "./dom.js";
import { suggest, typed } from "./fields.js";
import { actions, button } from "./widgets.js";

let opened = 0;

/** `answers` are `{ label, danger }` by key. Gives the key of the one that is chosen, or "" for Cancel. */
export function choose(question, detail, answers) {
  const answer = ([value, { label, danger }]) => el("button", { value, class: danger ? "danger" : "primary" }, label);
  return open(question, el("p", {}, detail), Object.entries(answers).map(answer));
}

export const confirmed = (question, label) =>
  choose(question, "This cannot be undone.", { yes: { label, danger: true } });

/** Gives the text, or null for Cancel. */
export async function askText(
  question,
  { label, verb, value = "", suggestions = [], optional = false, longest = 200 },
) {
  const list = el("datalist", { id: `suggestions-${opened}` });
  const input = el("input", { value, list: list.id, maxlength: longest, required: !optional, autocomplete: "off" });
  const field = el("div", {}, el("label", {}, label, input), list);
  suggest(list, suggestions);
  return (await open(question, field, el("button", { value: "yes", class: "primary" }, verb))) ? typed(input) : null;
}

/** The focus starts in the field, or else on Cancel. */
function open(question, content, answers) {
  const heading = el("h2", { id: `question-${opened++}` }, question);
  const cancel = button("Cancel", () => dialog.close());
  const form = el("form", { method: "dialog", class: "stack" }, heading, content, actions(cancel, answers));
  const dialog = el("dialog", { "aria-labelledby": heading.id }, form);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
  });
}
