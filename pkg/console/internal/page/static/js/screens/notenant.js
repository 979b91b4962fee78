// Says why the user has no namespace to work in, and waits for that to change.

import { hasUnsavedDrafts } from "../drafts/store.js";
import { h } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { Trouble } from "../parts/feedback.js";
import { heading } from "../parts/layout.js";
import { hasOtherTenants, openSwitcher } from "../parts/switcher.js";
import { refreshAccount } from "../session/account.js";

/** @typedef {Record<string, [title: string, explanation: string]>} Words By the tenant's state. */

/** @type {Words} */
const words = {
  suspended: ["Your namespace is suspended", "Your operator has suspended it. Your functions, secrets and schedules are kept, but nothing runs. Ask your operator to resume it; this page notices when they do."],
  deleting: ["Your namespace is being deleted", "Its functions, secrets and schedules go with it. Once it is gone, you can create a new one here."],
  none: ["You have no namespace", "Create one for functions of your own. It starts empty: if you had one before, that has been deleted with all that was in it."],
  left: ["You are no longer a member of this tenant", "It was made for you, and now belongs to its other members. One of its owners can invite you back. You cannot get a second one while it exists."],
  removed: ["You are no longer a member of this tenant", "You have left it, an owner has removed you, or it has been deleted. To come back, ask an owner for an invitation."],
  foreign: ["You are not a member of this tenant", "The address leads to a tenant that you do not belong to, or that does not exist. Ask one of its owners for an invitation, or sign in with another account."],
};

/** @type {Words} In their place, for a tenant that the user has joined. */
const guestWords = {
  suspended: ["This tenant is suspended", "The operator has suspended it. Its functions, secrets and schedules are kept, but nothing runs. This page notices when it is resumed."],
  deleting: ["This tenant is being deleted", "Its functions, secrets, schedules and keys go with it."],
};

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {() => void} create
 */
export function noTenantScreen({ caller, signal }, create) {
  const isGuest = caller.tenants.some(({ namespace, own }) => namespace === caller.namespace && !own);
  const [title, explanation] = (isGuest && guestWords[caller.tenant]) || words[caller.tenant];
  const trouble = new Trouble("This may be out of date");
  // A change of the account replaces this screen.
  poll({ signal, pause: () => 2000, load: refreshAccount, show: () => {}, report: trouble.report });
  return h("div", { class: "card narrow stack" },
    heading(title), h("p", { class: "muted" }, h("code", {}, caller.namespace)), h("p", {}, explanation),
    hasUnsavedDrafts() && h("p", { class: "muted" }, "The changes that you have not deployed are kept for as long as this tab stays open."),
    trouble.element,
    caller.tenant === "none" && h("button", { class: "primary", onclick: create }, "Create a namespace"),
    hasOtherTenants(caller) && h("button", { onclick: openSwitcher }, "Choose another tenant"));
}
