// Who changed what in the tenant, and when.

import { Filters } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { auditColumns, auditRow } from "../parts/audit.js";
import { boundsOfRange, filterBar, FilterFields } from "../parts/filters.js";
import { heading } from "../parts/layout.js";
import { pagedTable } from "../parts/paged.js";

/** @param {import("../lib/types.js").Visit} visit */
export function auditScreen({ signal }) {
  const filters = new Filters(["audit"]);
  const fields = new FilterFields(filters, () => list.restart());
  const bar = filterBar(fields.text("function", "Function", "Its whole name"), ...fields.timeRange());
  const list = pagedTable({
    signal, label: "Audit trail", columns: auditColumns, path: "audit",
    query: () => ({ function: filters.values.function, ...boundsOfRange(filters.values) }),
    rowsOf: (/** @type {import("../lib/types.js").AuditPage} */ page) => page.entries.map(auditRow),
    none: "No change to show.",
  });
  return h("div", { class: "stack" },
    heading("Audit trail"),
    h("p", { class: "muted" }, "Each change that was asked of the console, also the refused ones, and what happened to your namespace."),
    h("div", { class: "card stack audit" }, bar, list.element));
}
