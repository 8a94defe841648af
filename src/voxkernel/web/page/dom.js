// Building the page. Text is only ever appended as text, so no name can become markup.

export const $ = (id) => document.getElementById(id);

/** An element. Attributes that start with "on" are listeners; children that are falsy are left out. */
export function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

/** A button that ignores further presses until its action has finished. */
export function button(label, action, attributes = {}) {
  const element = el("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", () => unlessBusy(element, action));
  return element;
}

/** Not `disabled`, which would take the keyboard's focus away. */
export async function unlessBusy(element, action) {
  if (element.hasAttribute("aria-disabled")) return;
  element.setAttribute("aria-disabled", "true");
  try {
    await action();
  } finally {
    element.removeAttribute("aria-disabled");
  }
}

export const actions = (...buttons) => el("div", { class: "actions" }, ...buttons);
export const hint = (text) => el("p", { class: "hint" }, text);
export const empty = (text) => el("p", { class: "empty" }, text);

/** `tone` is good, warn or bad. */
export function notice(tone, title, ...lines) {
  const paragraphs = lines.flat().map((line) => (line && typeof line === "string" ? el("p", {}, line) : line));
  return el("div", { class: `notice ${tone}` }, el("strong", {}, title), paragraphs);
}

export function facts(pairs) {
  const fact = ([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value));
  return el("dl", { class: "facts" }, Object.entries(pairs).map(fact));
}

export function table(caption, headings, rows) {
  const row = (tag, cells) => el("tr", {}, cells.map((cell) => el(tag, {}, cell)));
  const body = el("tbody", {}, rows.map((cells) => row("td", cells)));
  return el("table", {}, el("caption", {}, caption), el("thead", {}, row("th", headings)), body);
}

/** Whether a field has text. If not, say so and put the cursor there. */
export function isFilled(input, result, message) {
  if (input.value.trim()) return true;
  fill(result, notice("warn", message));
  input.setAttribute("aria-invalid", "true");
  input.addEventListener("input", () => input.removeAttribute("aria-invalid"), { once: true });
  input.focus();
  return false;
}

export function confirmed(question, verb) {
  const dialog = $("confirm");
  fill($("confirm-question"), question);
  fill($("confirm-yes"), verb);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true });
  });
}
