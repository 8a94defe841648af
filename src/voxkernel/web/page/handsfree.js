// Listen all the time, show each word large, and speak its sentence.

import { quoted } from "./format.js";
import { corrections } from "./offers.js";
import { change } from "./state.js";
import { learn, request } from "./vocabulary.js";
import { message } from "./widgets.js";

/** The listener's job. It is deaf while the page speaks, or a sentence could set off another word. */
export function listenFor(vocabulary) {
  const tell = (told) => change(vocabulary, { listening: told });
  const onEvent = (heard) => {
    const told = describe(heard);
    if (!told) return;
    change(vocabulary, { listening: told, overheard: heard, undo: null });
    if (heard.status === "command") speak(heard.sentence ?? heard.word);
  };
  return {
    path: ["words", vocabulary.user, "listen"],
    options: {},
    onEvent,
    tell,
    isMuted: () => speechSynthesis.speaking,
  };
}

function describe({ status, word, sentence }) {
  return {
    command: message("good", word, sentence),
    confirm: message("warn", `${word}?`, `Say ${quoted(word)} once more to confirm it.`),
    unknown: message("warn", "Not one of your words"),
  }[status];
}

/** Some of a browser's voices send their text to its maker, so one on this device comes first. */
function speak(text) {
  const local = speechSynthesis.getVoices().filter((voice) => voice.localService);
  const language = navigator.language.split("-")[0];
  const utterance = new SpeechSynthesisUtterance(text);
  utterance.voice =
    local.find((voice) => voice.default) ?? local.find((voice) => voice.lang.startsWith(language)) ?? local[0] ?? null;
  speechSynthesis.speak(utterance);
}

export function correctionsOfOverheard(vocabulary) {
  const { overheard: heard, words } = vocabulary;
  const teachAs = async (word) =>
    learn(vocabulary, await request(vocabulary, "POST", ["correct"], { word, heard: heard.id }), "listening");
  return heard?.id && words && corrections(vocabulary, heard, "listening", teachAs);
}
