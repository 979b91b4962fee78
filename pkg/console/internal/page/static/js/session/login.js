// Signs in at an issuer's own login page, by the authorization code flow with PKCE.
//
// A tab with nothing to lose goes there itself. One that holds drafts opens a popup, which hands the issuer's answer
// back over a channel: the page's Cross-Origin-Opener-Policy leaves it no window.opener.

import { ApiError, exchange } from "../lib/http.js";
import { redeem } from "./tokens.js";

/** @typedef {import("./store.js").Session} Session */
/** @typedef {{stand: string, env: string}} Target `env` is the stand if it shares its issuer, and otherwise empty. */
/** @typedef {Target & {state: string, verifier: string}} Attempt */
/** @typedef {Record<string, string>} Answer The query with which the issuer leads back. */

const attemptKey = "fission-console/login";
// In localStorage, since the next person at this browser may well open another tab.
const signedOutKey = "fission-console/signed-out";
const popupPrefix = "popup.";
const channelName = "fission-console/login";
const handOverTimeout = 5000;

/** The issuer still knows the browser after a sign-out, and would let the next person in without a password. */
export function askForPasswordNextTime() {
  localStorage.setItem(signedOutKey, "true");
}

/** @param {Target} target */
export async function goToLogin(target) {
  const { attempt, url } = await begin(target, "");
  sessionStorage.setItem(attemptKey, JSON.stringify({ ...attempt, address: location.search + location.hash }));
  location.assign(url);
}

/**
 * Ends what goToLogin began, and puts back the address that the user came for.
 * @param {Answer} answer
 */
export async function returnFromLogin(answer) {
  /** @type {Attempt & {address: string} | null} */
  const attempt = JSON.parse(sessionStorage.getItem(attemptKey) ?? "null");
  sessionStorage.removeItem(attemptKey);
  history.replaceState(null, "", location.pathname + (attempt?.address ?? ""));
  if (!attempt || attempt.state !== answer.state) throw new Error("this answer belongs to no sign-in that was begun in this tab, so it was not used. Sign in again.");
  return finish(attempt, answer);
}

/**
 * It must be called in a click's handler. Whether the popup is still open cannot be told, so the wait ends only with the signal.
 * @param {Target} target
 * @param {AbortSignal} signal
 * @returns {Promise<{url: string, opened: boolean, session: Promise<Session>}>} If the browser has not opened the URL, a link can.
 */
export async function openLogin(target, signal) {
  // A browser allows a popup only at the click, which is before its address is known.
  const popup = open("", "_blank", "popup,width=520,height=680");
  const { attempt, url } = await begin(target, popupPrefix).catch((error) => {
    popup?.close();
    throw error;
  });
  const channel = new BroadcastChannel(channelName);
  signal.addEventListener("abort", () => channel.close());
  /** @type {Promise<Answer>} */
  const answered = new Promise((resolve) => {
    channel.onmessage = ({ data: { answer } }) => {
      if (answer?.state !== attempt.state) return;
      channel.postMessage({ received: answer.state });
      resolve(answer);
    };
  });
  const opened = Boolean(popup && !popup.closed);
  if (opened) popup?.location.replace(url);
  return { url, opened, session: answered.then((answer) => finish(attempt, answer)) };
}

/** @param {Answer} answer */
export function isForAnotherTab({ state = "" }) {
  return state.startsWith(popupPrefix);
}

/**
 * Runs in the popup.
 * @param {Answer} answer
 * @returns {Promise<boolean>} Whether a tab was waiting for it.
 */
export function handOver(answer) {
  history.replaceState(null, "", location.pathname);
  const channel = new BroadcastChannel(channelName);
  return new Promise((resolve) => {
    channel.onmessage = ({ data }) => data.received === answer.state && resolve(true);
    channel.postMessage({ answer });
    setTimeout(() => resolve(false), handOverTimeout);
  }).finally(() => channel.close());
}

/**
 * @param {Target} target
 * @param {string} statePrefix
 * @returns {Promise<{attempt: Attempt, url: string}>}
 */
async function begin(target, statePrefix) {
  const attempt = { ...target, state: statePrefix + randomText(), verifier: randomText() };
  const challenge = base64URL(new Uint8Array(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(attempt.verifier))));
  const body = { env: target.stand, redirect_uri: redirectURI(), state: attempt.state, code_challenge: challenge, fresh: localStorage.getItem(signedOutKey) !== null };
  const { reply: { url } } = await exchange("POST", "auth/login", {}, { body }).catch(explain);
  return { attempt, url };
}

/**
 * @param {Attempt} attempt
 * @param {Answer} answer
 * @returns {Promise<Session>}
 */
async function finish({ stand, env, verifier }, { code, error, error_description }) {
  if (error || !code) throw new Error(`your identity provider answered: ${[error ?? "no code", error_description].filter(Boolean).join(", ")}`);
  const tokens = await redeem({ id: randomText(), stand, generation: 0 }, { code, code_verifier: verifier, redirect_uri: redirectURI() }).catch(explain);
  localStorage.removeItem(signedOutKey);
  return { env, ...tokens };
}

/**
 * These requests are POSTs, but change nothing that the user would have to check, and the usual advice does not fit them.
 * @param {unknown} error
 * @returns {never}
 */
function explain(error) {
  if (!(error instanceof ApiError)) throw error;
  throw [400, 401].includes(error.status) ? new Error(error.message) : new ApiError(error.status, error.message);
}

function redirectURI() {
  return new URL("callback", document.baseURI).href;
}

function randomText() {
  return base64URL(crypto.getRandomValues(new Uint8Array(32)));
}

/** @param {Uint8Array} bytes */
function base64URL(bytes) {
  return btoa(String.fromCharCode(...bytes)).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
}
