// The microphone as plain samples. A browser's noise suppression and codecs would change the voice.

import { Refusal } from "./api.js";

const UNTOUCHED = { channelCount: 1, echoCancellation: false, noiseSuppression: false, autoGainControl: false };

/** Calls `onBlock({ decibels, peak, seconds })` as sound arrives. Returns `stop(longestSeconds)`, which gives a WAV. */
export async function openMicrophone(onBlock) {
  const stream = await permission();
  const context = new AudioContext();
  await context.audioWorklet.addModule(new URL("capture.js", import.meta.url));
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  const blocks = [];
  capture.port.onmessage = ({ data: samples }) => {
    const power = samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length;
    const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0);
    blocks.push({ power, samples: Int16Array.from(samples, (sample) => 32767 * Math.max(-1, Math.min(1, sample))) });
    onBlock({ decibels: 10 * Math.log10(power), peak, seconds: (blocks.length * samples.length) / context.sampleRate });
  };
  context.createMediaStreamSource(stream).connect(capture);
  return (longestSeconds) => {
    capture.port.onmessage = null;
    stream.getTracks().forEach((track) => track.stop());
    context.close();
    const most = Math.floor((longestSeconds * context.sampleRate) / (blocks[0]?.samples.length ?? 1));
    return wav(loudestRun(blocks, most).map((block) => block.samples), context.sampleRate);
  };
}

async function permission() {
  if (!navigator.mediaDevices) throw new Refusal("microphone_insecure");
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: UNTOUCHED });
  } catch (error) {
    throw new Refusal(error.name === "NotAllowedError" ? "microphone_denied" : "microphone_missing");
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
