// Lists, creates and withdraws a tenant's invitations.

import { keepTyped } from "../drafts/dialog.js";
import { addressOf } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalized, localTime } from "../lib/format.js";
import { ask, cancelButton, openDialog } from "../parts/dialogs.js";
import { notify, perform, Trouble } from "../parts/feedback.js";
import { field, form, input } from "../parts/forms.js";
import { createWithSecret, listCard, removeFromList, roleField, rowButton, showOnce, timeCell } from "./parts.js";

/** @typedef {import("../screens/team.js").Team} Team */
/** @typedef {import("../lib/types.js").Invitation} Invitation */

/** @param {Team} team */
export function invitationsCard(team) {
  const list = listCard({
    title: "Invitations", purpose: "An invitation is a link that lets one person join.", none: "No open invitations.",
    columns: ["For", "Role", "Created", "Expires", ...(team.isOwner ? ["Actions"] : [])],
    action: team.isOwner && h("button", { class: "primary", onclick: () => openInvitationForm(team) }, "Invite someone"),
  });

  /** @param {Invitation} invitation */
  async function withdraw({ id, email }) {
    const withdrawn = await ask({
      title: `Withdraw the invitation${email && ` for ${email}`}?`, consequence: "Its link stops working.", verb: "Withdraw", failure: "The invitation was not withdrawn",
      work: () => removeFromList("invitations", "id", id).finally(team.refresh),
    });
    if (!withdrawn) return;
    notify("Withdrew the invitation.");
    list.focus();
  }

  /** @param {Invitation[]} invitations */
  const show = (invitations) => list.show(invitations.map((one) => [
    h("div", {}, h("span", { class: "name" }, one.email || "Anyone with the link"), h("p", { class: "hint" }, one.id)),
    capitalized(one.role),
    h("div", {}, timeCell(one.created_at), h("p", { class: "hint" }, `by ${one.created_by}`)),
    timeCell(one.expires_at),
    rowButton("Withdraw", `Withdraw the invitation ${one.email ? `for ${one.email}` : one.id}`, () => withdraw(one)),
  ]));
  return { element: list.element, show };
}

/** @param {Team} team */
export function openInvitationForm(team) {
  const role = roleField("developer");
  const email = input({ type: "email", maxlength: 254, placeholder: "ada@example.com" });
  const trouble = new Trouble("Nobody was invited");
  const button = h("button", { class: "primary" }, "Create link");

  const create = () => perform(button, "Creating…", trouble, async () => {
    const body = { role: role.value(), email: email.value || undefined };
    const { code, expires_at } = await createWithSecret("invitations", body, "If the invitation appears in the list, withdraw it: its link cannot be shown.").finally(team.refresh);
    dialog.close();
    // Behind a proxy, the browser knows the console's address better than the console does.
    showOnce("The invitation’s link", "link", new URL(location.pathname + addressOf(["join", code]), document.baseURI).href,
      h("p", {}, `No mail is sent, so pass it on yourself. ${body.email ? `Only ${body.email}` : "Whoever has it"} can join as ${body.role}, once, until ${localTime(expires_at)}.`));
  });
  const dialog = openDialog("Invite someone", form(create,
    role.element, field("Email", email, "Optional. Only someone who signs in with this address can then accept. No mail is sent."),
    trouble.element,
    h("div", { class: "actions" }, cancelButton(), button)));
  keepTyped(dialog, "invitation", [role.list, email]);
}
