// The microphone, sent to the server as it is heard.

import { Refusal, connect } from "./api.js";
import { Controls } from "./controls.js";
import { openMicrophone } from "./microphone.js";
import { mayPass, refusal } from "./refusals.js";

const RETRY_SECONDS = 2; // at least, from one connection's start to the next
// Sound waits this long for a connection, or on a slow one. A command that arrives much later does harm.
const MOST_UNSENT_BLOCKS = 200; // 10 s
const MOST_BUFFERED_BYTES = 100_000;

export class Listener {
  #options;
  #controls;
  #session = null; // { job, microphone, unsent, socket, ready, established, ending, error, retryAt }

  /**
   * `begin()` reads the form, and gives a job, or nothing if the form is not filled in:
   *   path, options   of the WebSocket
   *   onEvent(event)  takes each of the server's events
   *   tell(message)   shows a refusal, or with null takes it away
   *   isMuted()       optional: whether to send silence for now
   * A listener that `persists` connects again when the connection ends.
   */
  constructor(host, options) {
    this.#options = options;
    this.#controls = new Controls(host, options.label, () => (this.#session ? this.#finish() : this.#start()));
    this.#draw();
  }

  /** Stop at once. Nothing more is heard from the server. */
  stop() {
    const session = this.#session;
    this.#session = null;
    session?.microphone?.close();
    session?.socket?.close();
    this.#draw();
  }

  async #start() {
    const job = this.#options.begin();
    if (!job) return;
    const session = (this.#session = { job, unsent: [] });
    job.tell(null);
    const fail = (error) => this.#fail(session, error);
    try {
      const microphone = await openMicrophone({ onBlock: (block) => this.#send(session, block), onLost: fail });
      if (session !== this.#session) return microphone.close();
      session.microphone = microphone;
      this.#connect(session);
    } catch (error) {
      fail(error);
    }
  }

  /** The server may have a last event, so the socket stays open for it. */
  #finish() {
    const session = this.#session;
    if (!session.ready || session.ending) return this.stop();
    session.microphone.close();
    session.ending = true;
    session.socket.send(JSON.stringify({ end: true }));
    this.#draw();
  }

  #connect(session) {
    const { job, microphone } = session;
    const socket = (session.socket = connect(job.path, { format: "pcm", rate: microphone.rate, ...job.options }));
    session.retryAt = performance.now() + 1000 * RETRY_SECONDS;
    socket.onmessage = ({ data }) => session === this.#session && this.#receive(session, JSON.parse(data));
    socket.onclose = () => this.#closed(session);
    this.#draw();
  }

  #receive(session, event) {
    if (event.event === "error") session.error = new Refusal(event.error, event.message);
    else if (event.event !== "ready") session.job.onEvent(event);
    else Object.assign(session, { ready: true, established: true });
    this.#draw();
  }

  #closed(session) {
    if (session !== this.#session) return;
    const error = session.error ?? new Refusal("offline");
    const wasReady = session.ready;
    Object.assign(session, { ready: false, error: null });
    if (session.ending && error.code === "offline") return this.stop();
    // A session that reaches the server's limit on length is followed by another.
    const recovers = mayPass(error) ? error.code !== "unauthorized" : wasReady && error.code === "too_large";
    if (session.ending || !(this.#options.persists && session.established && recovers))
      return this.#fail(session, error);
    setTimeout(() => session === this.#session && this.#connect(session), session.retryAt - performance.now());
    this.#draw();
  }

  #fail(session, error) {
    if (session !== this.#session) return;
    this.stop();
    if (error.code !== "interrupted") session.job.tell(refusal(error));
  }

  #send({ job, unsent, socket, ready }, block) {
    this.#controls.level(block);
    if (unsent.push(job.isMuted?.() ? block.samples.fill(0) : block.samples) > MOST_UNSENT_BLOCKS) unsent.shift();
    if (!ready || socket.readyState !== WebSocket.OPEN || socket.bufferedAmount > MOST_BUFFERED_BYTES) return;
    for (const samples of unsent.splice(0)) socket.send(samples);
  }

  #draw() {
    const { label, idle } = this.#options;
    const { microphone, ready, established, ending } = this.#session ?? {};
    if (!microphone || ending)
      return this.#controls.show({ live: false, label, caption: ending ? "Finishing…" : idle });
    const waiting = established ? "Not listening: the server is away. Trying again…" : "Connecting…";
    this.#controls.show({ live: true, label: "Stop listening", caption: ready ? "Listening." : waiting });
  }
}
