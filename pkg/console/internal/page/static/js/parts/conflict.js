// Tells the user that what they are editing was changed elsewhere, and lets them decide.

import { h } from "../lib/dom.js";
import { cancelButton, openDialog } from "./dialogs.js";

/**
 * @param {object} conflict
 * @param {string} conflict.title
 * @param {() => {legend?: string, changes: HTMLElement[]}} conflict.compare By default the changes lead from theirs to the user's.
 * @param {() => void} conflict.reload
 * @param {() => void} conflict.overwrite
 */
export function conflictNotice({ title, compare, reload, overwrite }) {
  function showChanges() {
    const { legend = "Lines with − are in the saved version, and lines with + are in yours.", changes } = compare();
    openDialog("Differences", h("p", { class: "muted" }, legend), ...changes, h("div", { class: "actions" }, cancelButton("Close"))).classList.add("wide");
  }
  const action = (/** @type {string} */ label, /** @type {() => void} */ onclick) => h("button", { type: "button", class: "small", onclick }, label);
  return h("div", { class: "problem caution", role: "alert", hidden: true },
    h("strong", {}, title),
    h("p", {}, "Your changes are not saved. Reload drops them and shows the saved version. Overwrite saves yours in its place."),
    h("div", { class: "actions" }, action("Compare", showChanges), action("Reload", reload), action("Overwrite", overwrite)));
}
