// The tabs of a function's records. They need no function, so they also serve a deleted one, and an operator.

import { invocationsTab } from "./invocations.js";
import { logsTab } from "./logs.js";
import { metricsTab } from "./metrics.js";

/**
 * @param {import("../lib/records.js").Records} records
 * @param {() => boolean} [isBuilding]
 * @returns {import("../parts/tabs.js").Contents}
 */
export function recordsTabs(records, isBuilding) {
  return {
    logs: (filters) => logsTab(records, filters, isBuilding),
    invocations: (filters) => invocationsTab(records, filters),
    metrics: (filters) => metricsTab(records, filters),
  };
}
