// Numbers, times and terms as people read them.

const moments = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

export const percent = (rate) => (rate < 1e-5 ? "under 0.001%" : `${Number((100 * rate).toPrecision(2))}%`);
export const seconds = (value) => `${value.toFixed(1)} s`;
export const score = (value, digits = 1) => (value === null ? "–" : value.toFixed(digits).replace("-", "−"));
export const moment = (text) => moments.format(new Date(text));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const clock = (value) => `${Math.floor(value / 60)}:${String(Math.floor(value % 60)).padStart(2, "0")}`;
export const quoted = (word) => `“${word}”`;

export const KINDS = { speaker: "Any words", passphrase: "Pass-phrase", prompts: "Challenges" };
