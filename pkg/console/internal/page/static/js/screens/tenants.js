// The operator's screens: all tenants, and the records of one tenant's function.

import { recordsTabs } from "../function/records.js";
import { pathOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { auditTab } from "../operator/audit.js";
import { overviewTab } from "../operator/overview.js";
import { usageTab } from "../operator/usage.js";
import { heading } from "../parts/layout.js";
import { tabs } from "../parts/tabs.js";

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {string} [tab]
 */
export function tenantsScreen({ signal }, tab) {
  return h("div", { class: "stack" }, heading("Tenants"), tabs(["tenants"], tab, {
    overview: () => overviewTab(signal), usage: (filters) => usageTab(signal, filters), audit: (filters) => auditTab(signal, filters),
  }));
}

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {string} namespace
 * @param {string} name
 * @param {string} [tab]
 */
export function tenantFunctionScreen({ signal }, namespace, name, tab) {
  const segments = ["tenants", namespace, "functions", name];
  return h("div", { class: "stack" },
    heading(name, h("span", { class: "muted" }, `in ${namespace}`)),
    tabs(segments, tab, recordsTabs({ path: pathOf("operator", ...segments), segments, signal })));
}
