// Modal dialogs, and the questions that the page asks in them.

import { byId, h } from "../lib/dom.js";
import { perform, Trouble } from "./feedback.js";

/**
 * Opens a modal dialog, which goes when it is closed or the screen changes. If something was typed in it, Cancel and Esc ask first.
 * @param {string} title
 * @param {...import("../lib/dom.js").Child} children
 */
export function openDialog(title, ...children) {
  const dialog = h("dialog", { "aria-label": title }, h("h2", {}, title), ...children);
  let typed = false;
  dialog.oninput = () => (typed = true);
  dialog.oncancel = async (event) => {
    // Closing it in mid-request would hide the outcome.
    if (dialog.querySelector("button[aria-disabled]")) return event.preventDefault();
    if (!typed) return dialog.close();
    event.preventDefault();
    if (await ask({ title: "Discard what you typed?", consequence: "It has not been saved.", verb: "Discard" })) dialog.close();
  };
  dialog.onclose = () => dialog.remove();
  byId("screen").append(dialog);
  dialog.showModal();
  return dialog;
}

/** @returns {HTMLButtonElement} One that does to the dialog around it what Esc does. */
export function cancelButton(label = "Cancel") {
  const button = h("button", { type: "button" }, label);
  button.onclick = () => button.closest("dialog")?.dispatchEvent(new Event("cancel", { cancelable: true }));
  return button;
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {string} consequence
 * @property {string} verb
 * @property {boolean} [harmless] Nothing is lost by it.
 * @property {() => Promise<unknown>} [work] The dialog stays open until it is done.
 * @property {string} [failure] What did not happen if the work fails.
 */

/**
 * @param {Question} question
 * @returns {Promise<boolean>} Whether the user agreed, and the work is done.
 */
export function ask({ title, consequence, verb, harmless, work, failure = "Nothing was deleted" }) {
  const trouble = new Trouble(failure);
  const agree = h("button", { class: harmless ? "primary" : "danger solid" }, verb);
  const dialog = openDialog(title, h("p", {}, consequence), trouble.element, h("div", { class: "actions" }, cancelButton(work ? "Cancel" : "Go back"), agree));
  return new Promise((resolve) => {
    agree.onclick = () => perform(agree, verb, trouble, async () => {
      await work?.();
      dialog.close();
      resolve(true);
    });
    dialog.addEventListener("close", () => resolve(false));
  });
}
