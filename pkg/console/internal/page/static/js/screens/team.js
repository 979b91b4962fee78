// The tenant's members, invitations and keys. Only an owner changes them.

import { resumeDialog } from "../drafts/dialog.js";
import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { hasRole } from "../lib/roles.js";
import { Trouble, waiting } from "../parts/feedback.js";
import { heading } from "../parts/layout.js";
import { refreshAccount } from "../session/account.js";
import { invitationsCard, openInvitationForm } from "../team/invitations.js";
import { keysCard, openKeyForm } from "../team/keys.js";
import { membersCard } from "../team/members.js";

/**
 * What the cards share.
 * @typedef {{caller: import("../lib/types.js").Caller, isOwner: boolean, refresh: () => Promise<void>}} Team
 */

/** @param {import("../lib/types.js").Visit} visit */
export function teamScreen({ caller, signal }) {
  /** @type {Team} */
  const team = { caller, isOwner: hasRole(caller, "owner"), refresh: () => refresh() };
  const [members, invitations, keys] = [membersCard(team), invitationsCard(team), keysCard(team)];
  const [loading, cards] = [waiting("Loading the team…"), h("div", { class: "stack team", hidden: true }, members.element, invitations.element, keys.element)];
  const trouble = new Trouble("The lists are not up to date");

  const refresh = poll({
    signal, pause: () => 5000, report: trouble.report,
    // The account is read too, so that the buttons agree with the role that the list shows.
    load: (signal) => Promise.all([request("GET", "members", { signal }), request("GET", "invitations", { signal }), request("GET", "keys", { signal }), refreshAccount()]),
    show: (lists) => {
      loading.remove();
      cards.hidden = false;
      members.show(lists[0]);
      invitations.show(lists[1]);
      keys.show(lists[2]);
    },
  });
  if (team.isOwner) resumeDialog((form) => (form === "key" ? openKeyForm(team) : openInvitationForm(team)));
  return h("div", { class: "stack" },
    !team.isOwner && h("p", { class: "note" }, `Your role here is ${caller.role}. Only an owner can change members, invitations and keys.`),
    heading("Team"), trouble.element, loading, cards);
}
