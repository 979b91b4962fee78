// Chooses among the tenants that the user belongs to.

import { readAddress } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { account, switchTenant } from "../session/account.js";
import { cancelButton, openDialog } from "./dialogs.js";

/** @typedef {import("../lib/types.js").Caller} Caller */
/** @typedef {import("../lib/types.js").Membership} Membership */

/** @type {Record<string, string>} */
const states = { none: "not created yet", suspended: "suspended", deleting: "being deleted" };

/** @param {Caller} caller */
export function hasOtherTenants({ tenants, namespace }) {
  return tenants.some((one) => one.namespace !== namespace);
}

/** @param {Caller} caller It gets none if there is nothing to choose. */
export function switcherButton(caller) {
  const chosen = caller.tenants.find(({ namespace }) => namespace === caller.namespace);
  return hasOtherTenants(caller) && h("button", { class: "switcher", "aria-haspopup": "dialog", "data-key": "switcher", onclick: openSwitcher },
    h("span", { class: "unseen" }, "Switch tenant: "), h("span", { class: "title" }, chosen ? titleOf(chosen) : caller.namespace), chosen && h("span", { class: "muted" }, chosen.role));
}

export function openSwitcher() {
  const { caller } = account;
  if (!caller) return;
  /** @param {Membership} tenant */
  const choice = (tenant) => {
    const isChosen = tenant.namespace === caller.namespace;
    return h("button", { "aria-current": isChosen && "true", autofocus: isChosen, onclick: () => (isChosen ? dialog.close() : choose(tenant.namespace)) },
      titleOf(tenant), h("span", { class: "hint" }, [capitalized(tenant.role), tenant.namespace, states[tenant.state]].filter(Boolean).join(" · ")));
  };
  const dialog = openDialog("Switch tenant",
    h("ul", { class: "plain tenant-list" }, ...caller.tenants.map((tenant) => h("li", {}, choice(tenant)))),
    h("p", { class: "hint" }, "What you have not deployed stays with its tenant, for as long as this tab is open."),
    h("div", { class: "actions" }, cancelButton()));
}

/** @param {string} namespace */
function choose(namespace) {
  // A function's screen and a screen's filters mean nothing in another tenant.
  const [section] = readAddress().segments;
  history.pushState(null, "", `#/${["secrets", "usage", "audit", "team"].includes(section) ? section : ""}`);
  switchTenant(namespace);
}

/** @param {Membership} tenant */
function titleOf({ own, owner, namespace }) {
  // The bracket after an address holds its subject, which is too long for here.
  return own ? "Your own tenant" : owner.replace(/^(\S+@\S+) \(.*/, "$1") || namespace;
}
