// One way to bring audio: a record button with a level meter, a file chooser and a drop zone.

import { button, el, fill, hint, notice, unlessBusy } from "./dom.js";
import { openMicrophone } from "./microphone.js";
import { reporting } from "./refusals.js";

const BARS = 40;
const FLOOR_DECIBELS = -60;
const SPEECH_OVER_QUIET_DECIBELS = 15;
const LEAST_SPEECH_BLOCKS = 4; // more than the click that started the recording
const QUIET_SECONDS = 2.5; // end a hands-free recording
const BOUNCE_SECONDS = 0.5; // a second press so soon is a tremor, not "stop"
const IDLE = "Press to start, and again to stop.";

let active = null; // there is one microphone
export const cancelRecording = () => active?.cancel();

export class Recorder {
  #options;
  #stop = null;
  #heard;
  #bars = Array.from({ length: BARS }, () => el("span", {}));
  #meter = el("div", { class: "meter", role: "img", "aria-label": "Microphone level" }, this.#bars);
  #state = hint(IDLE);
  #button = button("", () => this.#toggle(), { class: "record primary" });

  /**
   * `ready()` says whether the form is filled in; `onAudio(files)` uses the audio; refusals go to `result`.
   * With `handsFree()`, quiet after speech ends the recording.
   */
  constructor(host, options) {
    this.#options = { ready: () => true, handsFree: () => false, longestSeconds: 120, multiple: false, ...options };
    const chooser = el("input", { type: "file", hidden: "" });
    chooser.multiple = this.#options.multiple;
    chooser.addEventListener("change", () => {
      this.#take([...chooser.files]);
      chooser.value = "";
    });
    const choose = button(`Choose or drop ${chooser.multiple ? "files" : "a file"}`, () => chooser.click());
    host.className = "recorder";
    host.setAttribute("role", "group");
    host.setAttribute("aria-label", options.label);
    fill(host, this.#button, this.#meter, this.#state, choose, chooser);
    this.#acceptDrops(host);
    this.#rest();
  }

  cancel() {
    this.#stop(0);
    this.#rest();
  }

  #acceptDrops(host) {
    host.addEventListener("dragover", () => host.classList.add("over"));
    host.addEventListener("dragleave", () => host.classList.remove("over"));
    host.addEventListener("drop", (event) => {
      host.classList.remove("over");
      this.#take([...event.dataTransfer.files]);
    });
  }

  #take(files) {
    if (!files.length || !this.#options.ready()) return;
    const { multiple, result } = this.#options;
    if (files.length > 1 && !multiple) return fill(result, notice("warn", "Drop one file at a time"));
    cancelRecording();
    unlessBusy(this.#button, () => this.#send(files));
  }

  async #toggle() {
    if (!this.#stop) return this.#options.ready() && reporting(this.#options.result, () => this.#start());
    if (this.#heard.seconds < BOUNCE_SECONDS && performance.now() - this.#heard.began < 2000) return;
    const file = this.#stop(this.#options.longestSeconds);
    this.#rest();
    await this.#send([file]);
  }

  async #start() {
    const stop = await openMicrophone((block) => this.#listen(block));
    cancelRecording();
    [active, this.#stop] = [this, stop];
    this.#heard = { began: performance.now(), seconds: 0, quietest: 0, speechBlocks: 0, lastSpeech: 0 };
    if (!this.#button.checkVisibility()) return this.cancel(); // they left while the browser was asking
    this.#button.classList.add("live");
    fill(this.#button, "Stop recording");
  }

  #listen({ decibels, peak, seconds }) {
    const [heard, bar, loud] = [this.#heard, this.#meter.firstChild, peak > 0.98];
    const level = Math.max(decibels, FLOOR_DECIBELS);
    bar.style.setProperty("--level", 1 - level / FLOOR_DECIBELS);
    bar.classList.toggle("loud", loud);
    this.#meter.append(bar);
    heard.seconds = seconds;
    if (decibels > -Infinity || heard.speechBlocks) heard.quietest = Math.min(heard.quietest, level);
    if (level > heard.quietest + SPEECH_OVER_QUIET_DECIBELS) {
      heard.speechBlocks += 1;
      heard.lastSpeech = seconds;
    }
    const tooLoud = this.#meter.querySelector(".loud") ? " Too loud: move back a little." : "";
    fill(this.#state, `Recording: ${Math.floor(seconds)} s.${tooLoud}`);
    const finished = heard.speechBlocks >= LEAST_SPEECH_BLOCKS && seconds - heard.lastSpeech > QUIET_SECONDS;
    if (finished && this.#options.handsFree()) this.#button.click();
  }

  async #send(files) {
    const { result, onAudio } = this.#options;
    fill(this.#state, "Working on it…");
    await reporting(result, () => onAudio(files));
    fill(this.#state, IDLE);
    result.scrollIntoView({ block: "nearest" });
  }

  #rest() {
    if (active === this) active = null;
    this.#stop = null;
    this.#button.classList.remove("live");
    fill(this.#button, this.#options.label);
    fill(this.#state, IDLE);
    for (const bar of this.#bars) {
      bar.style.removeProperty("--level");
      bar.classList.remove("loud");
    }
  }
}
