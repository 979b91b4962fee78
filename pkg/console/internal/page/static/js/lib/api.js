// Calls the console's API with the token of this tab.

const storageKey = "fission-console/session";

/** @typedef {{token: string, env: string}} Session */

/** Emits "refused", with the error as its detail, when the session's token no longer holds. */
export const sessionEvents = new EventTarget();

export class ApiError extends Error {
  /**
   * @param {number} status 0 if no reply came.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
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

/** @param {...string} segments */
export function pathOf(...segments) {
  return segments.map(encodeURIComponent).join("/");
}

/** @param {string} path Below the API's base path. */
export function urlOf(path) {
  return new URL(`api/${path}`, document.baseURI).href;
}

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: object, signal?: AbortSignal, as?: Session}} [options] A body is JSON, unless it is a form or a blob.
 * @returns {Promise<any>}
 */
export async function request(method, path, { body, signal, as } = {}) {
  const headers = new Headers();
  const current = as ?? session();
  if (current) {
    // A header takes bytes, and the API reads them as UTF-8.
    headers.set("X-Auth-Token", Array.from(new TextEncoder().encode(current.token), (byte) => String.fromCharCode(byte)).join(""));
    if (current.env) headers.set("X-Auth-Env", current.env);
  }
  const content = body instanceof FormData || body instanceof Blob ? body : body && new Blob([JSON.stringify(body)], { type: "application/json" });

  const response = await fetch(urlOf(path), { method, headers, body: content, signal }).catch(() => null);
  const reply = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (response?.ok && reply) return reply;

  const error = !response || response.ok
    ? new ApiError(0, "the console cannot be reached")
    : new ApiError(response.status, reply?.error ?? `a proxy before the console answered with status ${response.status}`);
  if (error.status === 401 && !as && current?.token === session()?.token) {
    sessionEvents.dispatchEvent(new CustomEvent("refused", { detail: error }));
  }
  throw error;
}

/** @param {Record<string, string | number | Blob>} fields */
export function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.set(name, typeof value === "number" ? String(value) : value);
  return form;
}
