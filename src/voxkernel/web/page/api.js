// Calls to the server. The key lives in this tab only.

export class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const keepKey = (key) => sessionStorage.setItem("key", key.trim());
export const hasKey = () => Boolean(sessionStorage.getItem("key"));

/** `path` is the segments after /v1; `audio` is a list of files. Throws a Refusal. */
export async function call(method, path, { audio, ...options } = {}) {
  if (path.some((segment) => /^\.{0,2}$/.test(segment))) {
    throw new Refusal("bad_request", "A name cannot be empty, or just one or two dots. Choose another.");
  }
  const key = sessionStorage.getItem("key");
  if (!/^[ -~]+$/.test(key)) throw new Refusal("unauthorized", "");
  const url = `v1/${path.map(encodeURIComponent).join("/")}?${new URLSearchParams(options)}`;
  const body = audio && new FormData();
  audio?.forEach((file) => body.append("audio", file));
  const response = await fetch(url, { method, body, headers: { Authorization: `Bearer ${key}` } }).catch(() => {
    throw new Refusal("offline", "");
  });
  if (response.status === 204) return null;
  const answer = await response.json().catch(() => {
    throw new Refusal(response.status === 413 ? "too_large" : "offline", `HTTP status ${response.status}`);
  });
  if (!response.ok) throw new Refusal(answer.error, answer.message);
  return answer;
}
