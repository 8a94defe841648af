// How the page keeps people apart.
//
// Whatever is known about a person is in one state object, and a screen is drawn from the state that it shows.
// An action reads the form once, as it begins, and from then on touches only the state that it began with.
// So an answer that comes late changes its own person's state, whoever is on the screen by then.

import { refusal } from "./refusals.js";

let redraw = () => {};

/** From now on, this is the screen that follows every change. */
export function keepDrawing(draw) {
  redraw = draw;
  redraw();
}

export function change(state, fields = {}) {
  Object.assign(state, fields);
  redraw();
}

/** Do the work. Its refusal, if any, becomes the message `state[slot]`. */
export async function attempt(state, slot, work) {
  try {
    return await work();
  } catch (error) {
    change(state, { [slot]: refusal(error) });
  }
}

/** A function that gives the same state whenever it is given the same arguments. */
export function remembered(create) {
  const states = new Map();
  return (...subject) => {
    const key = JSON.stringify(subject);
    if (!states.has(key)) states.set(key, create(...subject));
    return states.get(key);
  };
}
