// Calls the console's API with the token of this tab.

const storageKey = "fission-console/session";
// A connection can die without a word. An upload takes as long as it takes.
const replyTimeout = 90_000;

/** @typedef {{token: string, env: string, namespace?: string}} Session */

/**
 * Emits "refused", with the error as its detail, when the session's token no longer holds, and "doubt" after an error
 * that a suspended or deleted tenant would get.
 */
export const sessionEvents = new EventTarget();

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

/** @returns {Session | null} */
export function session() {
  return JSON.parse(sessionStorage.getItem(storageKey) ?? "null");
}

/** @param {Session | null} next It ends with the tab. Unlike a cookie, it is never sent unasked. */
export function keepSession(next) {
  if (next) sessionStorage.setItem(storageKey, JSON.stringify(next));
  else sessionStorage.removeItem(storageKey);
}

/** @param {...(string | number)} segments */
export function pathOf(...segments) {
  return segments.map(encodeURIComponent).join("/");
}

/**
 * @param {Record<string, string | number | undefined>} parameters Empty ones are left out.
 * @returns {string} With its question mark, or nothing.
 */
export function queryOf(parameters) {
  const query = new URLSearchParams(Object.entries(parameters).flatMap(([name, value]) => (value ? [[name, String(value)]] : [])));
  return query.size > 0 ? `?${query}` : "";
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
 * @param {Session | null} current
 * @param {boolean} [createTenant] Any request would make a missing tenant, so all but the user's own act forbid that.
 * @returns {Record<string, string>}
 */
export function sessionHeaders(current, createTenant = false) {
  return {
    ...(current && { "X-Auth-Token": headerValue(current.token) }),
    ...(current?.env && { "X-Auth-Env": current.env }),
    ...(!createTenant && { "X-Create-Tenant": "false" }),
  };
}

/**
 * @typedef {object} Options
 * @property {object} [body] JSON, unless it is a form.
 * @property {string} [etag] The write is refused if the object has changed since it had this tag.
 * @property {AbortSignal} [signal]
 * @property {Session} [as] In place of the tab's session.
 * @property {boolean} [createTenant]
 * @property {(share: number) => void} [progress] Hears how much of the body has been sent, from 0 to 1.
 * @property {boolean} [blob] The reply is a file, not JSON.
 */

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(method, path, options = {}) {
  const { signal, as, blob } = options;
  signal?.throwIfAborted();
  const current = as ?? session();
  const { status, response } = await exchange(method, path, current, options);
  const ok = status >= 200 && status < 300;
  const reply = ok && blob ? response : await response?.text().then(JSON.parse).catch(() => null);
  signal?.throwIfAborted();
  if (ok && reply) return reply;

  const isWrite = method !== "GET";
  const error = ok || status === 0
    ? new ApiError(0, "the console cannot be reached", isWrite)
    : new ApiError(status, reply?.error ?? `a proxy before the console answered with status ${status}`, isWrite && status >= 500 && status !== 507);
  if (!as && current?.token === session()?.token) {
    if (status === 401) sessionEvents.dispatchEvent(new CustomEvent("refused", { detail: error }));
    if (hasStatus(error, 403, 409, 410)) sessionEvents.dispatchEvent(new Event("doubt"));
  }
  throw error;
}

/**
 * Uses XMLHttpRequest, because fetch does not report an upload's progress.
 * @param {string} method
 * @param {string} path
 * @param {Session | null} current
 * @param {Options} options
 * @returns {Promise<{status: number, response: Blob | null}>}
 */
function exchange(method, path, current, { body, etag, signal, createTenant, progress, blob }) {
  const xhr = new XMLHttpRequest();
  xhr.open(method, urlOf(path));
  xhr.responseType = "blob";
  if (!blob && !(body instanceof FormData)) xhr.timeout = replyTimeout;
  for (const [name, value] of Object.entries(sessionHeaders(current, createTenant))) xhr.setRequestHeader(name, value);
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

/**
 * Reads an object that may not exist.
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>} Null if it does not.
 */
export function find(path, options) {
  return request("GET", path, options).catch((error) => (hasStatus(error, 404) ? null : Promise.reject(error)));
}

/**
 * Writes, and if the reply is lost, looks whether the write took effect. Its error is uncertain only if that look fails too.
 * @param {string} method
 * @param {string} path
 * @param {Options} options
 * @param {() => Promise<boolean>} tookEffect
 */
export async function write(method, path, options, tookEffect) {
  try {
    await request(method, path, options);
  } catch (error) {
    if (!(error instanceof ApiError && error.uncertain)) throw error;
    if (!(await tookEffect().catch(() => Promise.reject(error)))) throw new ApiError(error.status, error.message);
  }
}

/**
 * @param {string} path
 * @param {string} [etag]
 */
export function remove(path, etag) {
  return write("DELETE", path, { etag }, async () => !(await find(path)));
}

/** @param {Record<string, unknown>} fields In a form, a list is separated by commas, and an object is JSON. */
export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined || value === null) continue;
    form.set(name, value instanceof Blob ? value : typeof value === "object" && !Array.isArray(value) ? JSON.stringify(value) : String(value));
  }
  return form;
}
