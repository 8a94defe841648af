// The large button and the level meter, which recording and listening share.

import { draw, el } from "./dom.js";
import { button } from "./widgets.js";

const BARS = 40;
const RANGE_DECIBELS = 60;
const BOUNCE_SECONDS = 0.5; // a second press so soon is a tremor

export class Controls {
  #bars = Array.from({ length: BARS }, () => el("span", {}));
  #meter = el("div", { class: "meter", role: "img", "aria-label": "Microphone level" }, this.#bars);
  #caption = el("p", { class: "hint" });
  #pressed = -Infinity;
  #button;

  constructor(host, label, onPress) {
    const press = () => {
      if (performance.now() - this.#pressed < 1000 * BOUNCE_SECONDS) return;
      this.#pressed = performance.now();
      return onPress();
    };
    this.#button = button(label, press, { class: "record primary" });
    host.className = "recorder";
    host.setAttribute("role", "group");
    host.setAttribute("aria-label", label);
    host.append(this.#button, this.#meter, this.#caption);
  }

  get tooLoud() {
    return this.#bars.some((bar) => bar.classList.contains("loud"));
  }

  show({ live, label, caption }) {
    this.#button.classList.toggle("live", live);
    draw(this.#button, label);
    draw(this.#caption, caption);
    if (!live) this.#bars.forEach(() => this.level({ power: 0, peak: 0 }));
  }

  level({ power, peak }) {
    const bar = this.#meter.firstChild;
    bar.style.setProperty("--level", Math.max(0, 1 + (10 * Math.log10(power)) / RANGE_DECIBELS));
    bar.classList.toggle("loud", peak > 0.98);
    this.#meter.append(bar);
  }
}
