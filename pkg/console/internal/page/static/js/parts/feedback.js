// Tells the user of waits, results and errors.

import { ApiError } from "../lib/api.js";
import { byId, fill, h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { cancelButton, openDialog } from "./layout.js";

/** @typedef {import("../lib/dom.js").Child} Child */

const noticeTime = 5000;

/** @type {Record<number, string>} */
const adviceByStatus = {
  0: "Check your connection, and try again.",
  400: "Correct that, and try again.",
  401: "Enter a valid token. Your operator knows where to get one.",
  403: "If you cannot mend that yourself, ask your operator.",
  404: "It may have expired or been deleted. Go back to Functions to see what you have.",
  409: "Nothing was changed.",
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

/** A place for the error of one task. */
export class Trouble {
  element = h("div", { role: "alert" });

  /** @param {string} title What did not happen. */
  constructor(title) {
    this.title = title;
  }

  /** @param {unknown} error Null clears it. An error that is not the API's brings its own advice. */
  report = (error) => {
    const advice = error instanceof ApiError && (adviceByStatus[error.status] ?? "Try again. If it lasts, tell your operator.");
    fill(this.element, error instanceof Error &&
      problem(this.title, h("p", { class: "verbatim" }, capitalized(error.message)), advice && h("p", {}, advice)));
  };
}

/** @param {string} text */
export function waiting(text) {
  return h("p", { class: "waiting", role: "status" }, text);
}

/** @param {string} text What has succeeded. */
export function notify(text) {
  const notice = h("p", {}, text);
  byId("notices").replaceChildren(notice);
  setTimeout(() => notice.remove(), noticeTime);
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
  trouble.report(null);
  try {
    await work();
  } catch (error) {
    trouble.report(error);
    trouble.element.scrollIntoView({ block: "nearest" });
  } finally {
    clearInterval(clock);
    [button.ariaDisabled, button.textContent] = [null, resting];
  }
}

/**
 * Asks before it deletes, and stays open until that is done.
 * @param {{title: string, consequence: string, verb?: string, work: () => Promise<unknown>, done: () => void}} deletion
 */
export function confirmDeletion({ title, consequence, verb = "Delete", work, done }) {
  const trouble = new Trouble("Nothing was deleted");
  const confirm = h("button", { class: "danger solid" }, verb);
  const dialog = openDialog(title, h("p", {}, consequence), trouble.element, h("div", { class: "actions" }, cancelButton(), confirm));
  confirm.onclick = () => perform(confirm, "Deleting…", trouble, async () => {
    await work();
    dialog.close();
    done();
  });
}

/** @type {Record<string, string>} */
const tones = { ready: "good", active: "good", failed: "bad", building: "busy", registering: "busy", deregistering: "busy" };

/**
 * @param {string} state A function's state, or a phase.
 * @param {...Child} label By default the state.
 */
export function badge(state, ...label) {
  return h("span", { class: `badge ${tones[state] ?? ""}` }, ...(label.length > 0 ? label : [capitalized(state)]));
}
