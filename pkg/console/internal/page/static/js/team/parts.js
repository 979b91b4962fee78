// What the cards of members, invitations and keys have in common.

import { pathOf, request, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, localTime } from "../lib/format.js";
import { ApiError } from "../lib/http.js";
import { roleRights, roles } from "../lib/roles.js";
import { copyText } from "../parts/copy.js";
import { cancelButton, openDialog } from "../parts/dialogs.js";
import { field } from "../parts/forms.js";
import { output, table } from "../parts/layout.js";

/** @typedef {import("../lib/dom.js").Child} Child */
/** @typedef {import("../lib/types.js").Role} Role */

/**
 * @param {object} list
 * @param {string} list.title
 * @param {string} list.purpose
 * @param {string[]} list.columns
 * @param {string} [list.none] Is shown in place of an empty table.
 * @param {Child} [list.action] Stands beside the title.
 */
export function listCard({ title, purpose, columns, none, action }) {
  const [list, empty, header] = [table(title, columns), h("p", { class: "muted" }, none), h("h2", { tabindex: -1 }, title)];
  return {
    element: h("section", { class: "card stack", "aria-label": title },
      h("div", { class: "card-heading" }, h("div", {}, header, h("p", { class: "hint" }, purpose)), action), empty, list.element),
    /** @param {Child[][]} rows */
    show(rows) {
      [list.element.hidden, empty.hidden] = [rows.length === 0, rows.length > 0];
      list.show(rows);
    },
    /** For when the button that had the focus has gone with its row. */
    focus: () => header.focus(),
  };
}

/**
 * @param {string} label
 * @param {string} name The whole name, for a screen reader.
 * @param {() => unknown} onclick
 * @param {string} [style]
 */
export function rowButton(label, name, onclick, style = "danger") {
  return h("button", { class: `small ${style}`, "aria-label": name, "data-key": name, onclick }, label);
}

/** @param {string | null} time */
export function timeCell(time) {
  return time ? h("time", { datetime: time }, localTime(time)) : h("span", { class: "muted" }, "Never");
}

/**
 * A list of the roles, with what the chosen one may do below it.
 * @param {Role} initial
 */
export function roleField(initial) {
  const list = h("select", {}, ...roles.map((role) => h("option", { value: role, selected: role === initial }, capitalized(role))));
  const element = field("Role", list, " ");
  const value = () => /** @type {Role} */ (list.value);
  const explain = () => element.querySelector(".hint")?.replaceChildren(`Can ${roleRights[value()]}.`);
  list.oninput = explain;
  // By then a dialog has put back the choice that it had kept.
  queueMicrotask(explain);
  return { element, list, value };
}

/**
 * Deletes an item that only its list can show.
 * @param {string} list The list's path in the API.
 * @param {"id" | "name"} key
 * @param {string} value
 */
export function removeFromList(list, key, value) {
  const isGone = async () => !(await request("GET", list)).some((/** @type {Record<string, string>} */ item) => item[key] === value);
  return write("DELETE", pathOf(list, value), {}, isGone);
}

/**
 * Makes a key or an invitation, whose secret is only in the reply.
 * @param {string} list Its path in the API.
 * @param {object} body
 * @param {string} ifLost What to do if the reply is lost.
 */
export function createWithSecret(list, body, ifLost) {
  return request("POST", list, { body }).catch((error) =>
    Promise.reject(error instanceof ApiError && error.uncertain ? new ApiError(error.status, `${error.message}. ${ifLost}`, true) : error));
}

/**
 * Shows a secret that cannot be read again.
 * @param {string} title
 * @param {string} noun
 * @param {string} secret
 * @param {...Child} usage
 */
export function showOnce(title, noun, secret, ...usage) {
  const text = output(capitalized(noun), secret);
  // A notice would be behind the dialog.
  const copied = h("span", { class: "hint", role: "status" });
  const copy = h("button", { class: "primary", autofocus: true, onclick: () => copyText(text, noun, (outcome) => (copied.textContent = outcome)) }, `Copy the ${noun}`);
  openDialog(title, h("p", {}, `Copy the ${noun} now. It is not shown again.`), text, ...usage,
    h("div", { class: "actions" }, copied, copy, cancelButton("Done"))).classList.add("medium");
}
