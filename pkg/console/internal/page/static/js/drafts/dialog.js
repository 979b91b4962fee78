// What was typed in a dialog that went with its screen, as on Back or when the token expires. It is kept in memory only.

import { draftOf } from "./store.js";

/** @returns {{unsaved: boolean, subject?: any, values: string[]}} That of the screen and tab in view. */
function dialogDraft() {
  return draftOf("dialog", location.hash, () => ({ unsaved: false, values: [] }));
}

/**
 * Keeps the fields' values until the dialog is closed, and fills in those that were kept.
 * @param {HTMLDialogElement} dialog
 * @param {unknown} subject What it edits, as it was read. So a later save still meets a change that was made elsewhere.
 * @param {{value: string}[]} fields
 */
export function keepTyped(dialog, subject, fields) {
  const draft = dialogDraft();
  dialog.addEventListener("input", () => Object.assign(draft, { unsaved: true, subject, values: fields.map(({ value }) => value) }));
  dialog.addEventListener("close", () => Object.assign(draft, { unsaved: false, subject: undefined, values: [] }));
  if (!draft.unsaved) return;
  fields.forEach((field, i) => (field.value = draft.values[i]));
  dialog.dispatchEvent(new Event("input"));
}

/**
 * Opens the dialog again if something typed in it was kept. It waits until the screen or tab that is being made is in view.
 * @param {(subject: any) => void} open
 */
export function resumeDialog(open) {
  queueMicrotask(() => {
    const { unsaved, subject } = dialogDraft();
    if (unsaved) open(subject);
  });
}
