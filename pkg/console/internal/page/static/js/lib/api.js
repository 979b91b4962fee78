// Calls the console's API with the session of this tab.

import { renewIfExpired, replaceToken } from "../session/renewal.js";
import { currentScope, untilScope } from "../session/scope.js";
import { session, sessionHeaders } from "../session/store.js";
import { ApiError, exchange, hasStatus } from "./http.js";

/** @typedef {import("../session/store.js").Session} Session */

/**
 * A `personal` request is about the user and none of their tenants. It names no tenant, and does not wait for its scope.
 * @typedef {import("./http.js").Options & {createTenant?: boolean, personal?: boolean}} Options
 */

// The API answers 404 both for a missing object and for a tenant that the caller does not belong to.
const notAMember = /^you (have no tenant|are no longer a member)/;

/**
 * Emits "refused", with the error as its detail, when the session's token no longer holds and cannot be renewed, and
 * "doubt" after an error that may mean a suspended or deleted tenant, a lower role or a removal.
 */
export const sessionEvents = new EventTarget();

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

/**
 * @param {string} method
 * @param {string} path
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(method, path, options = {}) {
  const { signal, personal, createTenant } = options;
  const { reply } = await withSession((current) => {
    const headers = sessionHeaders(personal && current ? { ...current, tenant: undefined } : current, createTenant);
    return exchange(method, path, headers, options);
  }, options);
  signal?.throwIfAborted();
  return reply;
}

/**
 * Sends a request with a valid token. After a 401 it renews the token, and sends the request once more. It settles
 * only in the scope in which it began: session/scope.js says why.
 * @template T
 * @param {(current: Session | null) => Promise<T>} send It throws an ApiError if the console refuses.
 * @param {{signal?: AbortSignal, personal?: boolean}} options
 * @returns {Promise<T>}
 */
export async function withSession(send, { signal, personal }) {
  const scope = currentScope();
  const backInScope = async () => personal || signal?.aborted || untilScope(scope);
  /** @type {Session | null} */
  let used = null;
  const attempt = async () => {
    await backInScope();
    signal?.throwIfAborted();
    used = session();
    return send(used);
  };
  try {
    await renewIfExpired();
    return await attempt().catch(async (error) => (hasStatus(error, 401) && (await replaceToken(used?.token)) ? attempt() : Promise.reject(error)));
  } catch (error) {
    throw interpret(error, used, personal);
  } finally {
    await backInScope();
  }
}

/**
 * Emits what the error says about the session.
 * @param {unknown} error
 * @param {Session | null} used
 * @param {boolean} [personal]
 * @returns {unknown} The error, with 410 for a tenant that is gone for this user, so that nobody takes it for a missing object.
 */
function interpret(error, used, personal) {
  if (!(error instanceof ApiError)) return error;
  const meant = error.status === 404 && notAMember.test(error.message) ? new ApiError(410, "you are no longer a member of this tenant") : error;
  if (meant.status === 401 && used && used.token === session()?.token) sessionEvents.dispatchEvent(new CustomEvent("refused", { detail: meant }));
  if (!personal && hasStatus(meant, 403, 409, 410)) sessionEvents.dispatchEvent(new Event("doubt"));
  return meant;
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
 * @returns {Promise<any>} The reply, unless it was lost.
 */
export async function write(method, path, options, tookEffect) {
  try {
    return await request(method, path, options);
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
