// The tabs of a function's records. They need no function, so they also serve a deleted one, and an operator.

import { h } from "../lib/dom.js";
import { buildCard } from "./build.js";
import { invocationsTab } from "./invocations.js";
import { logsCard } from "./logs.js";
import { metricsTab } from "./metrics.js";

/**
 * @param {import("../lib/records.js").Records} records
 * @param {import("./build.js").BuildState} [buildState]
 * @returns {import("../parts/tabs.js").Contents}
 */
export function recordsTabs(records, buildState) {
  return {
    logs: (filters) => h("div", { class: "stack" }, logsCard(records, filters), buildCard(records, buildState)),
    invocations: (filters) => invocationsTab(records, filters),
    metrics: (filters) => metricsTab(records, filters),
  };
}
