// The audit trail of all tenants.

import { queryOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { auditColumns, auditRow } from "../parts/audit.js";
import { csvButton } from "../parts/download.js";
import { Trouble } from "../parts/feedback.js";
import { boundsOfRange, filterBar, FilterFields } from "../parts/filters.js";
import { pagedTable } from "../parts/paged.js";
import { tenantCell } from "./tenant.js";

/** @typedef {import("../lib/types.js").AuditEntry & {namespace: string, owner: string}} Entry */

/**
 * @param {AbortSignal} signal
 * @param {import("../lib/address.js").Filters} filters
 */
export function auditTab(signal, filters) {
  const query = () => ({ namespace: filters.values.namespace, ...boundsOfRange(filters.values) });
  const notSaved = new Trouble("The file was not downloaded");
  const fields = new FilterFields(filters, () => list.restart());
  const bar = filterBar(fields.text("namespace", "Namespace", "Its whole name"), ...fields.timeRange(),
    csvButton(notSaved, () => ({ path: `operator/audit${queryOf({ ...query(), format: "csv" })}`, name: "audit.csv" })));
  const list = pagedTable({
    signal, label: "Audit trail of all tenants", columns: ["Tenant", ...auditColumns], path: "operator/audit", query,
    rowsOf: (/** @type {{entries: Entry[], next?: string}} */ page) => page.entries.map((entry) => [tenantCell(entry), ...auditRow(entry)]),
    none: "No change to show.",
  });
  return h("div", { class: "card stack audit" }, bar, notSaved.element, list.element,
    h("p", { class: "hint" }, "Who made a change with kubectl is in Kubernetes' audit log. The file has the entries of all pages."));
}
