// Audio on its way to the server. It goes in turn, and none is dropped unless the user says so.
//
// Audio travels with its job, which is fixed when the recording begins:
//   about          whose it is, in words, such as "for Ann"
//   send(files)    uses the audio, and may give a message
//   tell(message)  puts a message into the state that the job began with
//   isShown()      whether that state is still on the screen

import { draw, el, reveal } from "./dom.js";
import { count } from "./format.js";
import { mayPass, refusal } from "./refusals.js";
import { actions, button, hint, message, notice } from "./widgets.js";

export class Outbox {
  #element = el("div", { class: "outbox", role: "status" });
  #queue = []; // { job, files }; the first is being sent
  #held = []; // likewise, with the message `why`, and `verb` for the button that sends it
  #receipts = []; // { job, told }, for an outcome that would go unseen
  #result;

  /** `result` is where a job's outcome is drawn, which on a phone may be out of sight. */
  constructor(host, result) {
    this.#result = result;
    host.append(this.#element);
    addEventListener("beforeunload", (event) => this.#queue.length + this.#held.length && event.preventDefault());
  }

  async post(job, files) {
    if (this.#queue.push({ job, files }) > 1) return this.#draw();
    while (this.#queue.length) {
      this.#draw();
      await this.#deliver(this.#queue[0]);
      this.#queue.shift();
    }
    this.#draw();
  }

  /** Keep audio until the user sends or discards it. */
  hold(job, files, why, verb = "Send it") {
    this.#held.push({ job, files, why, verb, url: URL.createObjectURL(files[0]) });
    this.#draw();
  }

  async #deliver({ job, files }) {
    job.tell(null);
    let told;
    try {
      told = await job.send(files);
    } catch (error) {
      told = refusal(error);
      if (mayPass(error)) return this.hold(job, files, told, "Send again");
    }
    if (told) job.tell(told);
    if (job.isShown()) reveal(this.#result);
    if (!told) return;
    const overtaken = told.tone === "warn" && this.#queue.length > 1;
    if (overtaken || !job.isShown()) this.#receipts.push({ job, told });
  }

  #draw() {
    const [first, ...waiting] = this.#queue;
    draw(
      this.#element,
      first && hint(`Working on it (${first.job.about})…${waiting.length ? ` ${waiting.length} more waiting.` : ""}`),
      this.#held.map((item) => el("div", { "data-key": item.url }, this.#heldNotice(item))),
      this.#receipts.map((receipt) => this.#receiptNotice(receipt)),
    );
  }

  #heldNotice(item) {
    const { job, files, why, verb, url } = item;
    const discard = () => {
      this.#held = this.#held.filter((each) => each !== item);
      URL.revokeObjectURL(url);
      this.#draw();
    };
    const send = () => {
      discard();
      this.post(job, files);
    };
    const what = files.length > 1 ? count(files.length, "file") : files[0].name;
    return notice(
      why,
      hint(`Not sent yet: ${what} (${job.about}).`),
      files.length === 1 && el("audio", { controls: "", src: url, preload: "metadata", "aria-label": what }),
      actions(button(verb, send, { class: "primary" }), button("Discard", discard)),
    );
  }

  #receiptNotice(receipt) {
    const { job, told } = receipt;
    const dismiss = () => {
      this.#receipts = this.#receipts.filter((each) => each !== receipt);
      this.#draw();
    };
    const earlier = message(told.tone, `Earlier, ${job.about}`, `${told.title}.`, told.tone !== "good" && told.lines);
    return notice(earlier, actions(button("Dismiss", dismiss)));
  }
}
