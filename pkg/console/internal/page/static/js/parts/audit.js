// The entries of the audit trail as rows of a table.

import { h } from "../lib/dom.js";
import { localTime } from "../lib/format.js";
import { badge } from "./feedback.js";

/** @type {Record<string, string>} An action that is not here is shown by its ID. */
const actions = {
  createFunction: "Create function", putFunction: "Deploy function", deleteFunction: "Delete function",
  updateCode: "Deploy code", updateFiles: "Deploy files", updateArchive: "Deploy zip", updateSettings: "Change settings", updateTimeout: "Change timeout",
  rollBack: "Roll back", splitTraffic: "Split traffic", deleteRelease: "Drop release",
  putSecret: "Set secret", deleteSecret: "Delete secret",
  createTimeTrigger: "Add schedule", updateTimeTrigger: "Change schedule", deleteTimeTrigger: "Delete schedule",
  createKey: "Create key", revokeKey: "Revoke key", updateMember: "Change role", removeMember: "Remove member",
  invite: "Create invitation", withdrawInvitation: "Withdraw invitation", acceptInvitation: "Accept invitation",
  finishDeploy: "Finish deploy", expireFunction: "Function expired", trailShortened: "Oldest entries deleted", usageRolledUp: "Oldest usage summed",
  deleteTenant: "Delete tenant", updateTenant: "Change tenant",
  tenantCreated: "Tenant created", tenantSuspended: "Tenant suspended", tenantResumed: "Tenant resumed", tenantDeleted: "Tenant deleted",
  planChanged: "Plan changed", quotaChanged: "Quota changed", ownerChanged: "Owner changed",
};

export const auditColumns = ["When", "Who", "What", "Result"];

/** @param {import("../lib/types.js").AuditEntry} entry */
export function auditRow({ time, actor, action, function: name, object, status, detail }) {
  const subjects = [...new Set([name, object])].filter(Boolean).join(", ");
  return [
    h("time", { datetime: time }, localTime(time)),
    actor || h("span", { class: "muted" }, ["expireFunction", "trailShortened", "usageRolledUp"].includes(action) ? "The platform" : "Seen in the cluster"),
    h("div", {}, Object.hasOwn(actions, action) ? actions[action] : action, subjects && " ", subjects && h("span", { class: "name" }, subjects),
      detail && h("p", { class: "hint verbatim" }, detail)),
    result(status),
  ];
}

/** @param {number} status A deploy that got 202 ends with an entry of its own. */
function result(status) {
  if (status === 202) return badge("building", "Accepted");
  if (status === 502) return badge("failed", "Outcome unknown, 502");
  return status >= 400 ? badge("failed", `Refused, ${status}`) : badge("ready", "Done");
}
