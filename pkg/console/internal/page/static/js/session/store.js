// The tab's tokens and its chosen tenant. They end with the tab, and unlike a cookie they are never sent unasked.

import { headerValue } from "../lib/http.js";

const storageKey = "fission-console/session";

/**
 * What an issuer's login page has given beside the token. The times are by this browser's clock.
 * @typedef {object} Login
 * @property {string} id A duplicated tab has the same one.
 * @property {string} stand
 * @property {number} generation How often it has been renewed.
 * @property {string} [refreshToken]
 * @property {number} renewAt
 * @property {number} expiresAt
 */

/** @typedef {{token: string, env: string, tenant?: string, login?: Login}} Session A token that was typed has no login. */

/** @returns {Session | null} */
export function session() {
  return JSON.parse(sessionStorage.getItem(storageKey) ?? "null");
}

/** @param {Session | null} next */
export function keepSession(next) {
  if (next) sessionStorage.setItem(storageKey, JSON.stringify(next));
  else sessionStorage.removeItem(storageKey);
}

/** @param {Partial<Session>} changes They are dropped if nobody is signed in. */
export function updateSession(changes) {
  const current = session();
  if (current) keepSession({ ...current, ...changes });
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
    ...(current?.tenant && { "X-Tenant": current.tenant }),
    ...(!createTenant && { "X-Create-Tenant": "false" }),
  };
}
