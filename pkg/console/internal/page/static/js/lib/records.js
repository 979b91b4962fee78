// Finds a function's logs, invocations and metrics, and reads an invocation's result.

import { addressOf } from "./address.js";

/**
 * Whose records a tab shows: those of the user's own function, or for an operator those of any tenant's.
 * @typedef {object} Records
 * @property {string} path The function's path in the API.
 * @property {string[]} segments Its path in the page's address.
 * @property {AbortSignal} signal
 */

/**
 * The address of the lines that one invocation printed.
 * @param {string[]} segments The function's.
 * @param {string} invocation
 */
export function linesAddress(segments, invocation) {
  return addressOf([...segments, "logs"], { invocation });
}

/** @param {import("./types.js").Invocation} invocation */
export function succeeded({ status, reason }) {
  return !reason && status > 0 && status < 400;
}
