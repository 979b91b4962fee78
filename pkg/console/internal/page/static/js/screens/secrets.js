// The tenant's secrets, with the functions that use each. A value can be written, and never read.

import { resumeDialog } from "../drafts/dialog.js";
import { pathOf, request, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { localTime } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { hasRole } from "../lib/roles.js";
import { ask } from "../parts/dialogs.js";
import { notify, Trouble, waiting } from "../parts/feedback.js";
import { heading, table } from "../parts/layout.js";
import { findSecret, openSecretForm } from "../parts/secrets.js";

/** @typedef {import("../lib/types.js").Secret} Secret */

/** @param {import("../lib/types.js").Visit} visit */
export function secretsScreen({ caller, signal }) {
  const canEdit = hasRole(caller, "developer");
  const list = table("Secrets", ["Name", "Used by", "Updated", ...(canEdit ? ["Actions"] : [])]);
  const [listed, loading] = [h("div", { class: "card flush", hidden: true }, list.element), waiting("Loading your secrets…")];
  const none = h("section", { class: "card first-run stack", hidden: true },
    h("h2", {}, "No secrets yet"), h("p", { class: "muted" }, "Keep API keys and passwords here, and out of your code."));
  const trouble = new Trouble("The list is not up to date");
  const add = h("button", { class: "primary end", onclick: () => openSecretForm(undefined, refresh) }, "Add secret");

  /** @param {string} name */
  async function deleteSecret(name) {
    const deleted = await ask({
      title: `Delete ${name}?`, consequence: "Its value cannot be brought back. A release that names it cannot run without it.", verb: "Delete",
      work: () => write("DELETE", pathOf("secrets", name), {}, async () => !(await findSecret(name))).finally(refresh),
    });
    if (!deleted) return;
    notify(`Deleted ${name}.`);
    add.focus();
  }

  /** @param {Secret} secret */
  function rowOf(secret) {
    const { name, used_by, updated_at } = secret;
    return [
      h("code", { class: "name" }, name),
      used_by.length > 0
        ? h("ul", { class: "plain actions" }, ...used_by.map((fn) => h("li", {}, h("a", { href: `#/${pathOf("functions", fn, "settings")}`, "data-key": `${name} ${fn}` }, fn))))
        : h("span", { class: "muted" }, "No function"),
      h("time", { datetime: updated_at }, localTime(updated_at)),
      h("div", { class: "actions" },
        h("button", { class: "small", "aria-label": `Replace ${name}`, "data-key": `replace ${name}`, onclick: () => openSecretForm(secret, refresh) }, "Replace"),
        h("button", { class: "small danger", "aria-label": `Delete ${name}`, "data-key": `delete ${name}`, onclick: () => deleteSecret(name) }, "Delete")),
    ];
  }

  const refresh = poll({
    signal, pause: () => 5000, report: trouble.report,
    load: (signal) => request("GET", "secrets", { signal }),
    show: (/** @type {Secret[]} */ secrets) => {
      loading.remove();
      [listed.hidden, none.hidden] = [secrets.length === 0, secrets.length > 0];
      list.show(secrets.map(rowOf));
    },
  });
  if (canEdit) resumeDialog((secret) => openSecretForm(secret, refresh));
  return h("div", { class: "stack" },
    heading("Secrets", canEdit && add),
    h("p", { class: "muted" }, "Tick a secret in a function’s settings, and the function gets it as a variable. A value can be replaced, but never read."),
    trouble.element, loading, none, listed);
}
