// Tells the user of waits, results and errors.

import { byId, fill, h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { ApiError, hasStatus } from "../lib/http.js";

/** @typedef {import("../lib/dom.js").Child} Child */

const noticeTime = 5000;

/** @type {Record<number, string>} */
const adviceByStatus = {
  0: "Check your connection, and try again.",
  400: "Correct that, and try again.",
  401: "Your sign-in had ended. Once you are signed in, try again.",
  403: "If you cannot mend that yourself, ask your operator.",
  404: "It may have expired or been deleted. Go back to Functions to see what you have.",
  409: "Nothing was changed.",
  410: "The tenant has been deleted, or you no longer belong to it.",
  412: "It was changed elsewhere in the meantime. Look at that change, and then decide.",
  413: "Make it smaller, or ask your operator for a higher limit.",
  429: "Wait a moment, and try again.",
};

/**
 * @param {string} title
 * @param {...Child} details
 */
export function problem(title, ...details) {
  return h("div", { class: "problem" }, h("strong", {}, title), ...details);
}

/** @param {unknown} error One that is not the API's brings its own advice. */
export function explanationOf(error) {
  const advice = error instanceof ApiError && (adviceByStatus[error.status] ?? "Try again. If it lasts, tell your operator.");
  // What the API says of a stale tag is meant for a program.
  return [error instanceof Error && !hasStatus(error, 412) && h("p", { class: "verbatim" }, capitalized(error.message)), advice && h("p", {}, advice)];
}

/** A place for the error of one task. */
export class Trouble {
  element = h("div", { role: "alert" });

  /** @param {string} title What did not happen. */
  constructor(title) {
    this.title = title;
  }

  /** @param {unknown} error Null clears it. */
  report = (error) => {
    const title = error instanceof ApiError && error.uncertain ? "It is not known whether that took effect" : this.title;
    fill(this.element, error instanceof Error && problem(title, ...explanationOf(error)));
  };
}

/** A place for the error of a reading of records that the page repeats. That the database is away is no fault of the user's. */
export class RecordsTrouble {
  element = h("div", { role: "alert" });

  /** @param {string} title What did not happen, for any other error. */
  constructor(title) {
    this.title = title;
  }

  /** @param {unknown} error Null clears it. */
  report = (error) => {
    fill(this.element, error instanceof Error && (hasStatus(error, 503) ? recordsAway(error.message) : problem(this.title, ...explanationOf(error))));
  };
}

/** @param {string} cause */
export function recordsAway(cause) {
  return h("div", { class: "problem caution" }, h("strong", {}, "The records cannot be read for now"),
    h("p", { class: "verbatim" }, capitalized(cause)), h("p", {}, "This page keeps trying, and catches up by itself."));
}

/**
 * @param {string} text
 * @param {boolean} [announced] False inside an element that is announced itself.
 */
export function waiting(text, announced = true) {
  return h("p", { class: "waiting", role: announced && "status" }, text);
}

/** @param {string} text What has succeeded. */
export function notify(text) {
  const notice = h("p", {}, text);
  byId("notices").replaceChildren(notice);
  setTimeout(() => notice.remove(), noticeTime);
}

/**
 * Tells of something that the user must not miss, such as a failure on another screen, until they have seen to it.
 * @param {string} topic
 * @param {string} text
 * @param {string} [href] The screen that has the details of a failure.
 */
export function warn(topic, text, href) {
  withdrawWarning(topic);
  const close = () => warning.remove();
  /** @type {HTMLElement} */
  const warning = h("div", { class: `problem warning ${href ? "" : "caution"}`, "data-topic": topic }, h("strong", {}, text),
    h("div", { class: "actions" }, href && h("a", { class: "button small", href, onclick: close }, "Show"), h("button", { class: "small", onclick: close }, "Dismiss")));
  byId("warnings").append(warning);
}

/** @param {string} topic */
export function withdrawWarning(topic) {
  byId("warnings").querySelector(`[data-topic="${CSS.escape(topic)}"]`)?.remove();
}

/**
 * Reports the work's error, and leaves its button free to be pressed again meanwhile.
 * @param {Trouble} trouble
 * @param {() => Promise<unknown>} work
 */
export async function attempt(trouble, work) {
  const address = location.hash;
  trouble.report(null);
  try {
    await work();
  } catch (error) {
    trouble.report(error);
    trouble.element.scrollIntoView({ block: "nearest" });
    // Back has taken the dialog away in mid-request, and the user would think that it succeeded.
    const unseen = !trouble.element.isConnected && trouble.element.closest("dialog") && !hasStatus(error, 401);
    if (unseen) warn(address, trouble.element.querySelector("strong")?.textContent ?? trouble.title, address);
  }
}

/**
 * Shows on the button that the work is under way, and does nothing while it is. The button keeps the focus, which
 * a disabled one would lose.
 * @param {HTMLButtonElement} button
 * @param {string} label
 * @param {Trouble} trouble
 * @param {() => Promise<unknown>} work
 */
export async function perform(button, label, trouble, work) {
  if (button.ariaDisabled) return;
  const [resting, began] = [button.textContent, Date.now()];
  const clock = setInterval(() => (button.textContent = `${label} ${Math.round((Date.now() - began) / 1000)} s`), 1000);
  [button.ariaDisabled, button.textContent] = ["true", label];
  await attempt(trouble, work);
  clearInterval(clock);
  [button.ariaDisabled, button.textContent] = [null, resting];
}

/** @type {Record<string, string>} */
const tones = {
  ready: "good", live: "good", active: "good", failed: "bad", queued: "busy", building: "busy", loading: "busy", registering: "busy", deregistering: "busy",
};

/**
 * @param {string} state A function's state, or a phase.
 * @param {...Child} label By default the state.
 */
export function badge(state, ...label) {
  return h("span", { class: `badge ${tones[state] ?? ""}` }, ...(label.length > 0 ? label : [capitalized(state)]));
}
