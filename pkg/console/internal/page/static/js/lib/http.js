// One request to the console's API, with the headers that it is given. It knows nothing of the session.

// A connection can die without a word. An upload takes as long as it takes.
const replyTimeout = 90_000;

export class ApiError extends Error {
  /**
   * @param {number} status 0 if no reply came.
   * @param {string} message
   * @param {boolean} [uncertain] The request was a write, and may have taken effect all the same.
   */
  constructor(status, message, uncertain = false) {
    super(message);
    this.status = status;
    this.uncertain = uncertain;
  }
}

/**
 * @param {unknown} error
 * @param {...number} statuses
 */
export function hasStatus(error, ...statuses) {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** @param {string} path Below the API's base path. */
export function urlOf(path) {
  return new URL(`api/${path}`, document.baseURI).href;
}

/** @param {string} text A header takes bytes, and the API reads them as UTF-8. */
export function headerValue(text) {
  return Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join("");
}

/**
 * @typedef {object} Options
 * @property {object} [body] JSON, unless it is a form.
 * @property {string} [etag] The write is refused if the object has changed since it had this tag.
 * @property {AbortSignal} [signal]
 * @property {(share: number) => void} [progress] Hears how much of the body has been sent, from 0 to 1.
 * @property {boolean} [blob] The reply is a file, not JSON.
 */

/**
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string>} headers
 * @param {Options} [options]
 * @returns {Promise<{reply: any, date: number}>} With the time by the console's clock.
 */
export async function exchange(method, path, headers, options = {}) {
  const { signal, blob } = options;
  signal?.throwIfAborted();
  const xhr = await transfer(method, path, headers, options);
  const { status, response } = xhr;
  const ok = status >= 200 && status < 300;
  const reply = ok && blob ? response : await response?.text().then(JSON.parse).catch(() => null);
  signal?.throwIfAborted();
  if (ok && reply) return { reply, date: Date.parse(xhr.getResponseHeader("Date") ?? "") || Date.now() };

  const isWrite = method !== "GET";
  if (ok || status === 0) throw new ApiError(0, "the console cannot be reached", isWrite);
  throw new ApiError(status, reply?.error ?? `a proxy before the console answered with status ${status}`, isWrite && status >= 500 && status !== 507);
}

/**
 * Uses XMLHttpRequest, because fetch does not report an upload's progress.
 * @param {string} method
 * @param {string} path
 * @param {Record<string, string>} headers
 * @param {Options} options
 * @returns {Promise<XMLHttpRequest>}
 */
function transfer(method, path, headers, { body, etag, signal, progress, blob }) {
  const xhr = new XMLHttpRequest();
  xhr.open(method, urlOf(path));
  xhr.responseType = "blob";
  if (!blob && !(body instanceof FormData)) xhr.timeout = replyTimeout;
  for (const [name, value] of Object.entries(headers)) xhr.setRequestHeader(name, value);
  if (etag) xhr.setRequestHeader("If-Match", etag);
  if (progress) xhr.upload.onprogress = ({ loaded, total }) => progress(loaded / total);
  const abort = () => xhr.abort();
  signal?.addEventListener("abort", abort);
  return new Promise((resolve) => {
    xhr.onloadend = () => {
      signal?.removeEventListener("abort", abort);
      resolve(xhr);
    };
    xhr.send(body instanceof FormData ? body : body && new Blob([JSON.stringify(body)], { type: "application/json" }));
  });
}
