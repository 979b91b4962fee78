// The bar at the top: the sections, the chosen tenant, and who is signed in.

import { dropOwnDrafts, hasUnsavedDrafts } from "../drafts/store.js";
import { readAddress } from "../lib/address.js";
import { byId, fill, h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { account, signOut } from "../session/account.js";
import { askForPasswordNextTime } from "../session/login.js";
import { ask } from "./dialogs.js";
import { switcherButton } from "./switcher.js";

/** @typedef {import("../lib/types.js").Offer} Offer */

/** @param {Offer} offer */
export function showBar(offer) {
  const { caller } = account;
  if (!caller) {
    fill(byId("navigation"));
    fill(byId("account"));
    return;
  }
  const [section] = readAddress().segments;
  const sections = ["", ...(caller.role === "caller" ? [] : ["secrets", "usage", "audit", "team"]), ...(caller.operator ? ["tenants"] : [])];
  const current = sections.includes(section) || section === "join" ? section : "";
  fill(byId("navigation"), ...sections.map((name) => h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, capitalized(name || "functions"))));
  fill(byId("account"),
    switcherButton(caller),
    h("span", { class: "muted person", title: caller.name }, caller.email || caller.name),
    h("button", { "data-key": "sign out", onclick: () => askToSignOut(offer) }, "Sign out"));
}

/** @param {Offer} offer */
async function askToSignOut(offer) {
  if (hasUnsavedDrafts() && !(await ask({ title: "Sign out?", consequence: "You have changes that are not saved or deployed yet. They will be lost.", verb: "Sign out" }))) return;
  dropOwnDrafts();
  if (offer.logins.length > 0) askForPasswordNextTime();
  // An invitation may be for another account of the same person.
  if (readAddress().segments[0] !== "join") history.replaceState(null, "", location.pathname);
  signOut(null);
}
