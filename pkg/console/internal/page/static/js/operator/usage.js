// The usage of all tenants in a month, also of those that have gone.

import { addressOf } from "../lib/address.js";
import { queryOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { boundsOf } from "../lib/periods.js";
import { csvButton } from "../parts/download.js";
import { Trouble } from "../parts/feedback.js";
import { filterBar, FilterFields } from "../parts/filters.js";
import { figuresOf, measureTitles, otherNames } from "../parts/measures.js";
import { pagedTable } from "../parts/paged.js";
import { tenantCell } from "./tenant.js";

/** @typedef {import("../lib/types.js").LedgerRow} LedgerRow */

/** @type {[string, string][]} */
const groupings = [["tenant", "Tenant"], ["function", "Function"], ["day", "Function and day"], ["hour", "Function and hour"]];

/**
 * @param {AbortSignal} signal
 * @param {import("../lib/address.js").Filters} filters
 */
export function usageTab(signal, filters) {
  const query = () => ({ ...boundsOf(filters.values.month), by: filters.values.by, namespace: filters.values.namespace });
  const notSaved = new Trouble("The file was not downloaded");
  const fields = new FilterFields(filters, () => list.restart());
  const bar = filterBar(fields.month(), fields.choice("by", "A row for each", groupings), fields.text("namespace", "Namespace", "Its whole name"),
    csvButton(notSaved, () => ({ path: `operator/usage${queryOf({ ...query(), format: "csv" })}`, name: `usage-${filters.values.month}-by-${filters.values.by}.csv` })));

  /** @param {LedgerRow} row */
  function scopeOf({ namespace, function: name = "", time }) {
    const { month, by } = filters.values;
    if (by === "tenant") return h("a", { href: addressOf(["tenants", "usage"], { month, by: "function", namespace }), "aria-label": `All functions of ${namespace}` }, "All functions");
    return h("div", {},
      otherNames.get(name) ?? h("a", { href: addressOf(["tenants", namespace, "functions", name, "metrics"]) }, name),
      time && h("p", { class: "hint" }, by === "day" ? time.slice(0, 10) : `${time.slice(0, 10)} ${time.slice(11, 16)}`));
  }
  const list = pagedTable({
    signal, label: "Usage of all tenants", columns: ["Tenant", "Plan", "Function", ...measureTitles], path: "operator/usage", query,
    // A month of all tenants is the costliest thing that the page asks for.
    pause: 15_000,
    rowsOf: (/** @type {{rows: LedgerRow[], next?: string}} */ page) => page.rows.map((row) => [
      h("div", {}, tenantCell(row), h("p", { class: "hint" }, `UID ${row.tenant_uid.slice(0, 8)}…`)), row.plan, scopeOf(row), ...figuresOf(row),
    ]),
    none: "No usage to show.",
  });
  return h("div", { class: "card stack" }, bar, notSaved.element, list.element,
    h("p", { class: "hint" }, "Times are in UTC. Tenants that have been deleted are included, and the UID tells one from a later one of its name. The file has the rows of all pages."));
}
