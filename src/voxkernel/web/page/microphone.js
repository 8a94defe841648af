// The microphone as plain samples. A browser's noise suppression and codecs would change the voice.

import { Refusal } from "./api.js";

const UNTOUCHED = { channelCount: 1, echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const MONO = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };

let holder = null; // there is one microphone

/** Take the microphone from whoever has it, or is waiting for it. */
export const releaseMicrophone = () => holder?.lose("interrupted");

/**
 * Calls `onBlock({ samples, power, peak, seconds })` as sound arrives, and `onLost(refusal)` if the microphone
 * is unplugged or taken away. Gives `{ rate, close }`. However it fails or ends, the microphone is closed.
 */
export async function openMicrophone({ onBlock, onLost }) {
  if (!navigator.mediaDevices) throw new Refusal("microphone_insecure");
  releaseMicrophone();
  const context = new AudioContext(); // before any wait: Safari allows it only during a press
  let [stream, capture, opened] = [null, null, false];
  const close = () => {
    if (holder === own) holder = null;
    if (capture) capture.port.onmessage = null;
    stream?.getTracks().forEach((track) => track.stop());
    if (context.state !== "closed") context.close();
  };
  const lose = (code) => {
    holder = null;
    if (!opened) return;
    close();
    onLost(new Refusal(code));
  };
  const own = (holder = { lose });
  try {
    await context.audioWorklet.addModule(new URL("capture.js", import.meta.url)).catch(() => {
      throw new Refusal("offline");
    });
    stream = await permission();
    if (holder !== own) throw new Refusal("interrupted"); // they left while the browser was asking
    capture = new AudioWorkletNode(context, "capture", MONO);
    context.createMediaStreamSource(stream).connect(capture);
    context.resume(); // it may have started suspended, if the microphone was not yet allowed
  } catch (error) {
    close();
    throw error;
  }
  let heard = 0;
  capture.port.onmessage = ({ data }) =>
    onBlock({ ...measured(data), seconds: (heard += data.length) / context.sampleRate });
  stream.getTracks()[0].addEventListener("ended", () => holder === own && lose("microphone_lost"));
  opened = true;
  return { rate: context.sampleRate, close };
}

async function permission() {
  try {
    return await navigator.mediaDevices.getUserMedia({ audio: UNTOUCHED });
  } catch (error) {
    throw new Refusal(error.name === "NotAllowedError" ? "microphone_denied" : "microphone_missing");
  }
}

function measured(samples) {
  return {
    samples: Int16Array.from(samples, (sample) => 32767 * Math.max(-1, Math.min(1, sample))),
    power: samples.reduce((sum, sample) => sum + sample * sample, 0) / samples.length,
    peak: samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 0),
  };
}
