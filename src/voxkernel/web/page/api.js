// Calls to the server. The key lives in this tab only.

const PATIENCE_SECONDS = 180; // then a call counts as lost, so that it does not hold up those behind it
const SECONDS_PER_MEGABYTE = 30; // more, since a few of them can hold a long meeting

export class Refusal extends Error {
  /** `files` are the names of the files that were sent. */
  constructor(code, message = "", files = []) {
    super(message);
    Object.assign(this, { code, files });
  }
}

export const keepKey = (key) => sessionStorage.setItem("key", key.trim());
export const hasKey = () => Boolean(sessionStorage.getItem("key"));

/**
 * `path` is the segments after /v1. `audio` and `file` are lists of files; other options go in the query.
 * Gives the answer's JSON, or a Blob if it is a file. Throws a Refusal.
 */
export async function call(method, path, { audio = [], file = [], ...options } = {}) {
  const body = new FormData();
  audio.forEach((each) => body.append("audio", each));
  file.forEach((each) => body.append("file", each));
  const files = [...audio, ...file].map((each) => each.name);
  const megabytes = audio.reduce((sum, each) => sum + each.size, 0) / 1e6;
  const url = address(path, options);
  const request = {
    method,
    body: files.length ? body : null,
    headers: { Authorization: `Bearer ${key()}` },
    signal: AbortSignal.timeout(1000 * Math.ceil(PATIENCE_SECONDS + SECONDS_PER_MEGABYTE * megabytes)),
  };
  const lost = (code) => () => Promise.reject(new Refusal(code, "", files));
  const response = await fetch(url, request).catch(lost("offline"));
  if (response.status === 204) return null;
  if (response.headers.get("Content-Type") === "application/octet-stream")
    return response.blob().catch(lost("offline"));
  const answer = await response.json().catch(lost(response.status === 413 ? "too_large" : "offline")); // from a proxy
  if (!response.ok) throw new Refusal(answer.error, answer.message, files);
  return answer;
}

/** What `path` holds, or null if nobody goes by the name in it. */
export function find(path) {
  return call("GET", path).catch((error) => (error.code === "unknown_name" ? null : Promise.reject(error)));
}

/** A WebSocket that has sent its first message. The key goes there, since a URL may be logged. */
export function connect(path, options) {
  const greeting = JSON.stringify({ key: key(), ...options });
  const socket = new WebSocket(address(path, {}).href.replace(/^http/, "ws"));
  socket.addEventListener("open", () => socket.send(greeting));
  return socket;
}

function key() {
  const kept = sessionStorage.getItem("key");
  if (!/^[ -~]+$/.test(kept)) throw new Refusal("unauthorized");
  return kept;
}

/** A list repeats its option, and `undefined` leaves it out. */
function address(path, options) {
  if (path.some((segment) => /^\.{0,2}$/.test(segment))) {
    throw new Refusal("bad_request", "A name cannot be empty, or just one or two dots. Choose another.");
  }
  const url = new URL(`v1/${path.map(encodeURIComponent).join("/")}`, location.href);
  for (const [name, values] of Object.entries(options)) {
    for (const value of [values].flat()) if (value !== undefined) url.searchParams.append(name, value);
  }
  return url;
}
