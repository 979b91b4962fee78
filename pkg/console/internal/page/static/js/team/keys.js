// Lists, creates and revokes a tenant's keys.

import { keepTyped } from "../drafts/dialog.js";
import { quoted } from "../lib/call.js";
import { h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { ask, cancelButton, openDialog } from "../parts/dialogs.js";
import { badge, notify, perform, Trouble } from "../parts/feedback.js";
import { field, form, input, nameRule } from "../parts/forms.js";
import { output } from "../parts/layout.js";
import { createWithSecret, listCard, removeFromList, roleField, rowButton, showOnce, timeCell } from "./parts.js";

/** @typedef {import("../screens/team.js").Team} Team */

const day = 24 * 60 * 60_000;
const lifetimes = [["", "Never"], ["1", "In a day"], ["7", "In 7 days"], ["30", "In 30 days"], ["90", "In 90 days"], ["365", "In a year"]];

/** @param {Team} team */
export function keysCard(team) {
  const list = listCard({
    title: "Keys", purpose: "A key lets a script or a pipeline act in this tenant. It is sent like a token.", none: "No keys yet.",
    columns: ["Name", "Role", "Created", "Expires", ...(team.isOwner ? ["Actions"] : [])],
    action: team.isOwner && h("button", { onclick: () => openKeyForm(team) }, "Create key"),
  });

  /** @param {string} name */
  async function revoke(name) {
    const revoked = await ask({
      title: `Revoke the key ${name}?`, consequence: "Whatever uses it is refused from now on. This cannot be undone.", verb: "Revoke", failure: "The key was not revoked",
      work: () => revokeKey(name).finally(team.refresh),
    });
    if (!revoked) return;
    notify(`Revoked ${name}.`);
    list.focus();
  }

  /** @param {import("../lib/types.js").Key[]} keys */
  const show = (keys) => list.show(keys.map(({ name, role, created_at, created_by, expires_at, expired }) => [
    h("span", { class: "name" }, name),
    capitalized(role),
    h("div", {}, timeCell(created_at), h("p", { class: "hint" }, `by ${created_by}`)),
    expired ? badge("failed", "Expired") : timeCell(expires_at),
    rowButton("Revoke", `Revoke ${name}`, () => revoke(name)),
  ]));
  return { element: list.element, show };
}

/** @param {string} name */
export function revokeKey(name) {
  return removeFromList("keys", "name", name);
}

/** @param {Team} team */
export function openKeyForm(team) {
  const name = input({ ...nameRule, maxlength: 63, placeholder: "ci" });
  const role = roleField("developer");
  const days = h("select", {}, ...lifetimes.map(([value, label]) => h("option", { value }, label)));
  const trouble = new Trouble("The key was not created");
  const button = h("button", { class: "primary" }, "Create");

  const create = () => perform(button, "Creating…", trouble, async () => {
    const body = { name: name.value, role: role.value(), expires_at: days.value ? new Date(Date.now() + Number(days.value) * day).toISOString() : undefined };
    const { key } = await createWithSecret("keys", body, "If the key appears in the list, revoke it: it cannot be shown.").finally(team.refresh);
    dialog.close();
    showOnce(`The key ${body.name}`, "key", key,
      h("div", { class: "field" },
        h("p", {}, "The command-line client reads it from the environment:"),
        output("Commands", `export FISSION_MT_URL=${quoted(location.origin)}\nexport FISSION_MT_TOKEN=<the key>\nfission-mt whoami`),
        h("p", { class: "hint" }, "Any other client sends it as the header X-Auth-Token.")));
  });
  const dialog = openDialog("Create key", form(create,
    field("Name", name, `${nameRule.title} The audit trail shows it.`), role.element, field("Expires", days),
    trouble.element,
    h("div", { class: "actions" }, cancelButton(), button)));
  keepTyped(dialog, "key", [name, role.list, days]);
}
