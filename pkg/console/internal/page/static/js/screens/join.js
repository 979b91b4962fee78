// Shows an invitation, and accepts it when the user says so.

import { request, write } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { hasStatus } from "../lib/http.js";
import { roleRights } from "../lib/roles.js";
import { notify, perform, Trouble, waiting } from "../parts/feedback.js";
import { facts, heading } from "../parts/layout.js";
import { moveTo } from "../session/account.js";

/** @typedef {import("../lib/types.js").OfferedMembership} OfferedMembership */

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {string} code
 */
export function joinScreen({ caller, signal }, code) {
  const [details, actions] = [h("div", { class: "stack" }), h("div", { class: "actions" })];
  const trouble = new Trouble("The invitation cannot be accepted");
  const options = { body: { code } };
  const leave = (/** @type {string} */ label) => h("a", { class: "button", href: "#/" }, label);

  /** @param {OfferedMembership} offer */
  async function accept({ namespace, role }) {
    const isMember = async () => (await request("GET", "me", { personal: true })).tenants.some((/** @type {{namespace: string}} */ one) => one.namespace === namespace);
    if (!(await isMember())) await write("POST", "invitations/accept", options, isMember).catch((error) => Promise.reject(plainly(error)));
    if (signal.aborted) return;
    // The code is used up, so Back should not lead to it.
    history.replaceState(null, "", "#/");
    await moveTo(namespace);
    notify(`You have joined as ${role}.`);
  }

  /** @param {OfferedMembership} offer */
  function show(offer) {
    const button = h("button", { class: "primary" }, "Accept");
    button.onclick = () => perform(button, "Joining…", trouble, () => accept(offer));
    details.replaceChildren(
      facts([["Tenant of", offer.owner], ["Namespace", h("code", {}, offer.namespace)], ["Invited by", offer.invited_by], ["Your role", capitalized(offer.role)]]),
      h("p", {}, `You will be able to ${roleRights[offer.role]}. The other members will see you as ${caller.name}.`));
    actions.replaceChildren(button, leave("Not now"));
  }

  async function inspect() {
    trouble.report(null);
    fill(details, waiting("Reading the invitation…"));
    fill(actions);
    try {
      show(await request("POST", "invitations/inspect", { ...options, signal }));
    } catch (error) {
      fill(details, h("p", { class: "muted" }, `You are signed in as ${caller.name}.`));
      trouble.report(plainly(error));
      fill(actions, !isRefusal(error) && h("button", { onclick: inspect }, "Try again"), leave("Go to the console"));
    }
  }
  inspect();
  return h("div", { class: "card narrow stack invitation" }, heading("Join a tenant"), details, trouble.element, actions);
}

/** @param {unknown} error */
function isRefusal(error) {
  return hasStatus(error, 400, 403, 404, 409);
}

/** @param {unknown} error A refusal says what to do, and the usual advice for its status would mislead. */
function plainly(error) {
  return error instanceof Error && isRefusal(error) ? new Error(`${error.message}.`) : error;
}
