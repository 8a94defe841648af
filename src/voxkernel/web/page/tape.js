// A recording while it is made: whether its speech has ended, and the WAV file of it.

const FLOOR_POWER = 1e-6; // -60 dB
const SPEECH_OVER_QUIET = 10 ** 1.5; // 15 dB
const LEAST_SPEECH_BLOCKS = 4; // more than the click that started the recording
const QUIET_SECONDS = 2.5;

export class Tape {
  seconds = 0;
  #blocks = [];
  #quietest = 1;
  #speechBlocks = 0;
  #lastSpeech = 0;

  add(block) {
    this.#blocks.push(block);
    this.seconds = block.seconds;
    const power = Math.max(block.power, FLOOR_POWER);
    // The zeros of a microphone that is still starting are not the room's quiet.
    if (block.power || this.#speechBlocks) this.#quietest = Math.min(this.#quietest, power);
    if (power > this.#quietest * SPEECH_OVER_QUIET) {
      this.#speechBlocks += 1;
      this.#lastSpeech = block.seconds;
    }
  }

  get speechHasEnded() {
    return this.#speechBlocks >= LEAST_SPEECH_BLOCKS && this.seconds - this.#lastSpeech > QUIET_SECONDS;
  }

  file(rate, longestSeconds) {
    const most = Math.floor((longestSeconds * rate) / (this.#blocks[0]?.samples.length ?? 1));
    return wav(
      loudestRun(this.#blocks, most).map((block) => block.samples),
      rate,
    );
  }
}

/** Nobody has to hurry to start or to stop: of a long recording, the part with the sound is sent. */
export function loudestRun(blocks, length) {
  let [sum, best, end] = [0, -1, length];
  blocks.forEach((block, at) => {
    sum += block.power - (blocks[at - length]?.power ?? 0);
    if (at + 1 >= length && sum > best) [best, end] = [sum, at + 1];
  });
  return blocks.slice(end - length, end);
}

function wav(blocks, rate) {
  const bytes = blocks.reduce((sum, block) => sum + block.byteLength, 0);
  const [short, long] = [Uint16Array.of.bind(Uint16Array), Uint32Array.of.bind(Uint32Array)];
  const format = [long(16), short(1, 1), long(rate, 2 * rate), short(2, 16)]; // PCM, mono, 16 bits
  const parts = ["RIFF", long(36 + bytes), "WAVEfmt ", ...format, "data", long(bytes), ...blocks];
  return new File(parts, `recording at ${new Date().toLocaleTimeString("en-GB")}.wav`, { type: "audio/wav" });
}
