// Runs in the audio thread, and hands the microphone's samples to the page in blocks of about 50 ms.

const BLOCK = 128 * Math.round((0.05 * sampleRate) / 128);

class Capture extends AudioWorkletProcessor {
  #block = new Float32Array(BLOCK);
  #filled = 0;

  process([[samples]]) {
    if (!samples) return true;
    this.#block.set(samples, this.#filled);
    this.#filled = (this.#filled + samples.length) % BLOCK;
    if (!this.#filled) this.port.postMessage(this.#block);
    return true;
  }
}

registerProcessor("capture", Capture);
