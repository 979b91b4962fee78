// Renews the token with the refresh token.
//
// Many issuers take a refresh token only once, and end the whole login when they see it again. A duplicated tab has a
// copy of it. So a tab first takes a lock that is named for the token's generation, and once it has spent the token it
// never gives that lock back. Its twins wait in vain for the lock, and get the new tokens from it over a channel.

import { ApiError, hasStatus } from "../lib/http.js";
import { session, updateSession } from "./store.js";
import { redeem } from "./tokens.js";

/** @typedef {import("./store.js").Login} Login */

const checkInterval = 1000;
const retryDelay = 10_000;
const lockTimeout = 20_000;

const twins = new BroadcastChannel("fission-console/tokens");
/** @type {Promise<void> | undefined} */
let underWay;

/** Renews each token shortly before it expires. It looks at the clock, since a timer stands still while a laptop sleeps. */
export function keepRenewing() {
  twins.addEventListener("message", ({ data }) => compareWithTwin(data));
  tellTwins();
  let retryAt = 0;
  setInterval(() => {
    if (Date.now() < Math.max(retryAt, session()?.login?.renewAt ?? Infinity)) return;
    // The token still holds for a while. A request that finds it expired tries again, and reports the error.
    renew().catch(() => (retryAt = Date.now() + retryDelay));
  }, checkInterval);
}

export async function renewIfExpired() {
  if (Date.now() >= (session()?.login?.expiresAt ?? Infinity)) await renew();
}

/**
 * @param {string | undefined} token One that has got a 401.
 * @returns {Promise<boolean>} Whether the session has another one now.
 */
export async function replaceToken(token) {
  if (session()?.token === token) await renew();
  return ![token, undefined].includes(session()?.token);
}

/** Does nothing without a refresh token, and drops one that is refused. It fails if the issuer cannot be asked. */
async function renew() {
  const login = session()?.login;
  if (!login?.refreshToken) return;
  underWay ??= renewOnce(login, login.refreshToken).finally(() => (underWay = undefined));
  await underWay;
}

/**
 * @param {Login} login
 * @param {string} refreshToken
 */
async function renewOnce(login, refreshToken) {
  const unlock = await lockGeneration(login);
  if (!unlock) return;
  try {
    const renewed = await redeem({ ...login, generation: login.generation + 1 }, { refresh_token: refreshToken });
    if (isCurrent(login)) updateSession(renewed);
    twins.postMessage(renewed);
  } catch (error) {
    unlock();
    if (!(error instanceof ApiError)) throw error;
    // The request that waits for the token has not been sent, so its outcome is certain.
    if (!hasStatus(error, 400, 401)) throw new ApiError(error.status && 502, `your sign-in cannot be renewed for now: ${error.message}`);
    if (isCurrent(login)) updateSession({ login: { ...login, refreshToken: undefined } });
  }
}

/**
 * @param {Login} login
 * @returns {Promise<(() => void) | undefined>} What gives the lock back, or nothing if a twin has renewed the login.
 */
function lockGeneration(login) {
  const waiting = new AbortController();
  const signal = AbortSignal.any([waiting.signal, AbortSignal.timeout(lockTimeout)]);
  twins.addEventListener("message", () => isCurrent(login) || waiting.abort(), { signal });
  tellTwins();
  return new Promise((resolve, reject) => {
    navigator.locks.request(`fission-console/${login.id}/${login.generation}`, { signal }, async () => {
      if (isCurrent(login)) await new Promise((unlock) => resolve(() => unlock(null)));
      else resolve(undefined);
    }).catch(() => (isCurrent(login) ? reject(new ApiError(502, "another tab is renewing your sign-in, and does not answer")) : resolve(undefined)));
  });
}

/** @param {Login} login */
function isCurrent({ id, generation }) {
  const current = session()?.login;
  return current?.id === id && current.generation === generation;
}

function tellTwins() {
  const current = session();
  if (current?.login) twins.postMessage({ token: current.token, login: current.login });
}

/** @param {{token: string, login: Login}} theirs The tab that is behind gets the other's tokens. */
function compareWithTwin(theirs) {
  const mine = session()?.login;
  if (mine?.id !== theirs.login.id) return;
  if (theirs.login.generation > mine.generation) updateSession(theirs);
  else if (theirs.login.generation < mine.generation) tellTwins();
}
