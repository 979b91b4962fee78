// Lists a tenant's members, changes their roles and removes them.

import { dropTenantDrafts, hasUnsavedTenantDrafts } from "../drafts/store.js";
import { pathOf, request, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, counted } from "../lib/format.js";
import { hasStatus } from "../lib/http.js";
import { ask, cancelButton, openDialog } from "../parts/dialogs.js";
import { notify, perform, Trouble } from "../parts/feedback.js";
import { choices, form } from "../parts/forms.js";
import { moveTo } from "../session/account.js";
import { revokeKey } from "./keys.js";
import { listCard, roleField, rowButton, timeCell } from "./parts.js";

/** @typedef {import("../screens/team.js").Team} Team */
/** @typedef {import("../lib/types.js").Member} Member */

/** @param {Team} team */
export function membersCard(team) {
  const list = listCard({ title: "Members", purpose: "Each signs in as themselves, and the audit trail names them.", columns: ["Member", "Role", "Joined", "Actions"] });

  /** @param {Member} member */
  async function remove(member) {
    /** @type {string[]} */
    let keys = [];
    const removed = await ask({
      title: `Remove ${member.name}?`, consequence: "They lose their access at once, and so do their open invitations and any owners' keys that they made. What they deployed stays.",
      verb: "Remove", failure: "Nobody was removed",
      work: async () => (keys = await removeMember(member).finally(team.refresh)),
    });
    if (!removed) return;
    notify(`Removed ${member.name}.`);
    list.focus();
    if (keys.length > 0) offerToRevoke(team, member.name, keys);
  }

  /** @param {Member[]} members */
  const show = (members) => list.show(members.map((member) => [
    h("div", {}, h("span", { class: "name" }, member.name), member.you && h("span", { class: "muted" }, " (you)")),
    capitalized(member.role),
    timeCell(member.joined_at),
    // The role makes this cell differ when the member does, so that no button keeps an older one.
    h("div", { class: "actions", "data-role": member.role },
      team.isOwner && rowButton("Change role", `Change role of ${member.name}`, () => openRoleForm(team, member), ""),
      member.you ? rowButton("Leave", "Leave this tenant", () => leaveTenant(team.caller)) : team.isOwner && rowButton("Remove", `Remove ${member.name}`, () => remove(member))),
  ]));
  return { element: list.element, show };
}

/** @param {import("../lib/types.js").Caller} caller */
export async function leaveTenant({ id, namespace, tenants }) {
  const isOwn = tenants.some((one) => one.namespace === namespace && one.own);
  const hasLeft = async () => !(await request("GET", "me", { personal: true })).tenants.some((/** @type {{namespace: string}} */ one) => one.namespace === namespace);
  const left = await ask({
    title: "Leave this tenant?", verb: "Leave", failure: "You are still a member",
    consequence: [
      hasUnsavedTenantDrafts() && "You have changes here that are not saved or deployed yet. They will be lost.",
      "You need a new invitation to come back. The keys that you made keep working, but for those of the role Owner.",
      isOwn && "It was made for you, and you get no other of your own while it exists.",
    ].filter(Boolean).join(" "),
    work: () => write("DELETE", pathOf("members", id), {}, hasLeft),
  });
  if (!left) return;
  dropTenantDrafts();
  notify("You have left the tenant.");
  history.replaceState(null, "", "#/");
  // If this fails, the next reading of the account shows that they have left.
  await moveTo().catch(() => {});
}

/**
 * @param {Member} member
 * @returns {Promise<string[]>} The keys that they made, and that still work.
 */
async function removeMember({ id, name }) {
  const reply = await write("DELETE", pathOf("members", id), {}, async () => !(await findMember(id)));
  if (reply) return reply.keys;
  // The reply was lost, and the list of keys names who made each.
  /** @type {import("../lib/types.js").Key[]} */
  const keys = await request("GET", "keys");
  return keys.filter(({ created_by }) => created_by === name).map((key) => key.name);
}

/**
 * @param {string} id
 * @returns {Promise<Member | undefined>}
 */
async function findMember(id) {
  return (await request("GET", "members")).find((/** @type {Member} */ member) => member.id === id);
}

/**
 * @param {Team} team
 * @param {Member} member
 */
function openRoleForm(team, { id, name, role: before, you }) {
  const role = roleField(before);
  const trouble = new Trouble("The role was not changed");
  const button = h("button", { class: "primary" }, "Save");
  const save = () => perform(button, "Saving…", trouble, async () => {
    const body = { role: role.value() };
    const reply = await write("PUT", pathOf("members", id), { body }, async () => (await findMember(id))?.role === body.role);
    dialog.close();
    if (!you) notify(`The role of ${name} is now ${body.role}.`);
    team.refresh();
    if (!you && before === "owner" && reply?.keys.length > 0) offerToRevoke(team, name, reply.keys);
  });
  const dialog = openDialog(you ? "Change your role" : `Change the role of ${name}`, form(save,
    role.element, you && h("p", { class: "muted" }, "Once you are no owner, only another owner can make you one again."),
    before === "owner" && h("p", { class: "muted" }, "A lower role ends this member's open invitations, and any owners' keys that they made."),
    trouble.element,
    h("div", { class: "actions" }, cancelButton(), button)));
}

/**
 * @param {Team} team
 * @param {string} member The name of one who is no owner any more.
 * @param {string[]} keys
 */
function offerToRevoke(team, member, keys) {
  const chosen = choices("checkbox", "Keys to revoke", keys.map((name) => [name, name]), keys);
  const trouble = new Trouble("Not all keys were revoked");
  const button = h("button", { class: "danger solid" }, "Revoke");
  const revoke = () => perform(button, "Revoking…", trouble, async () => {
    const names = chosen.values();
    // After a failure, the second press meets the keys that the first has revoked.
    for (const name of names) await revokeKey(name).catch((error) => hasStatus(error, 404) || Promise.reject(error));
    dialog.close();
    notify(`Revoked ${counted(names.length, "key")}.`);
    team.refresh();
  });
  const dialog = openDialog("Revoke their keys too?", form(revoke,
    h("p", {}, `${member} made ${counted(keys.length, "key")}, and may have kept a copy. A key works until it is revoked; after that, whatever uses it is refused.`),
    chosen.element, trouble.element,
    h("div", { class: "actions" }, cancelButton("Keep them"), button)));
}
