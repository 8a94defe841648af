// Building the page. Text is only ever appended as text, so no name can become markup.

const HANDLERS = ["onclick", "ontimeupdate", "onerror"];
const USERS_OWN = ["open", "aria-disabled"]; // attributes that a press has set, and that drawing leaves alone

export const $ = (id) => document.getElementById(id);
export const reveal = (element) => element.scrollIntoView({ block: "nearest" });

/** An element. Attributes that are false, and children that are falsy, are left out. `style` is an object. */
export function el(tag, { style = {}, ...attributes }, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value !== false) element.setAttribute(name, value);
  }
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

/**
 * Make `host` hold these children. What is there already stays, so the keyboard keeps its place, a sound
 * goes on playing and a screen reader hears only what is new.
 */
export function draw(host, ...children) {
  const focused = document.activeElement;
  reconcile(host, el("div", {}, children));
  if (focused.isConnected) return;
  const card = host.closest(".card"); // what had the focus is gone
  (card.querySelector(".record") ?? card.querySelector("[tabindex], input")).focus({ preventScroll: true });
}

/** An element is reused only for one of the same `data-key`: a button never takes on another's meaning. */
function reconcile(host, model) {
  const spare = [...host.childNodes];
  const nodes = [...model.childNodes].map((wanted) => {
    const at = spare.findIndex(
      (each) => each.nodeName === wanted.nodeName && each.dataset?.key === wanted.dataset?.key,
    );
    return at < 0 ? wanted : update(spare.splice(at, 1)[0], wanted);
  });
  spare.forEach((node) => node.remove());
  nodes.forEach((node, at) => host.childNodes[at] === node || host.insertBefore(node, host.childNodes[at] ?? null));
}

function update(node, model) {
  if (node instanceof Text) {
    if (node.data !== model.data) node.data = model.data;
    return node;
  }
  for (const name of new Set([...node.getAttributeNames(), ...model.getAttributeNames()])) {
    if (USERS_OWN.includes(name) || node.getAttribute(name) === model.getAttribute(name)) continue;
    if (name === "style")
      node.style.cssText = model.style.cssText; // the server's policy forbids the attribute
    else if (model.hasAttribute(name)) node.setAttribute(name, model.getAttribute(name));
    else node.removeAttribute(name);
  }
  for (const name of HANDLERS) node[name] = model[name];
  reconcile(node, model);
  return node;
}
