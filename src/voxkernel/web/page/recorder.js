// One way to bring audio: a record button with a level meter, a file chooser and a drop zone.

import { Controls } from "./controls.js";
import { el } from "./dom.js";
import { openMicrophone } from "./microphone.js";
import { Outbox } from "./outbox.js";
import { refusal } from "./refusals.js";
import { Tape } from "./tape.js";
import { button, message } from "./widgets.js";

const DEFAULTS = { multiple: false, longestSeconds: 120, stopsByItself: () => false, heardFirst: () => false };

export class Recorder {
  #options;
  #controls;
  #outbox;
  #recording = null; // { job, tape, microphone }

  /**
   * `begin()` reads the form, and gives the job (see outbox.js) for the audio that is about to come, or
   * nothing if the form is not filled in. With `stopsByItself()`, quiet after speech ends a recording. With
   * `heardFirst()`, a recording waits to be played and sent. `result` is the element that shows the outcome.
   */
  constructor(host, options) {
    this.#options = { ...DEFAULTS, ...options };
    this.#controls = new Controls(host, options.label, () => (this.#recording ? this.#stop() : this.#start()));
    this.#acceptFiles(host);
    this.#outbox = new Outbox(host, options.result);
    this.#draw();
  }

  #acceptFiles(host) {
    const { multiple } = this.#options;
    const chooser = el("input", { type: "file", hidden: "", multiple });
    chooser.addEventListener("change", () => {
      this.#take([...chooser.files]);
      chooser.value = "";
    });
    host.append(
      button(`Choose or drop ${multiple ? "files" : "a file"}`, () => chooser.click()),
      chooser,
    );
    host.addEventListener("dragover", () => host.classList.add("over"));
    host.addEventListener("dragleave", () => host.classList.remove("over"));
    host.addEventListener("drop", (event) => {
      host.classList.remove("over");
      this.#take([...event.dataTransfer.files]);
    });
  }

  #take(files) {
    const job = files.length && this.#options.begin();
    if (!job) return;
    if (files.length > 1 && !this.#options.multiple) job.tell(message("warn", "Drop one file at a time"));
    else this.#outbox.post(job, files);
  }

  async #start() {
    const [job, tape] = [this.#options.begin(), new Tape()];
    if (!job) return;
    const onBlock = (block) => {
      tape.add(block);
      this.#controls.level(block);
      this.#draw();
      if (tape.speechHasEnded && this.#options.stopsByItself()) this.#stop();
    };
    const onLost = (error) => this.#outbox.hold(job, [this.#finish()], refusal(error));
    try {
      this.#recording = { job, tape, microphone: await openMicrophone({ onBlock, onLost }) };
      this.#draw();
    } catch (error) {
      job.tell(refusal(error));
    }
  }

  #stop() {
    const { job, microphone } = this.#recording;
    microphone.close();
    const files = [this.#finish()];
    if (this.#options.heardFirst()) this.#outbox.hold(job, files, message("good", "Listen to it first"));
    else this.#outbox.post(job, files);
  }

  #finish() {
    const { tape, microphone } = this.#recording;
    this.#recording = null;
    this.#draw();
    return tape.file(microphone.rate, this.#options.longestSeconds);
  }

  #draw() {
    if (!this.#recording) {
      return this.#controls.show({
        live: false,
        label: this.#options.label,
        caption: "Press to start, and again to stop.",
      });
    }
    const { job, tape } = this.#recording;
    const advice = this.#controls.tooLoud ? " Too loud: move back a little." : "";
    const caption = `Recording: ${Math.floor(tape.seconds)} s (${job.about}).${advice}`;
    this.#controls.show({ live: true, label: "Stop recording", caption });
  }
}
