// Usage against the quota.

import { h } from "../lib/dom.js";
import { quantity, rounded, size } from "../lib/format.js";

/** @type {Record<string, string>} */
const titles = {
  functions: "Functions", pods: "Pods", timetriggers: "Schedules", httptriggers: "Routes", packages: "Packages",
  "requests.cpu": "CPU requests", "limits.cpu": "CPU limits", "requests.memory": "Memory requests", "limits.memory": "Memory limits",
};

/** The share of a limit from which usage is marked. */
export const nearLimit = 0.8;

/**
 * The lines in the order in which they matter. A share is NaN where there is no limit.
 * @param {import("../lib/types.js").Usage} usage
 */
export function usageLines(usage) {
  return [...new Set([...Object.keys(titles), ...Object.keys(usage)])].filter((resource) => resource in usage).map((resource) => {
    const { used, limit } = usage[resource];
    const words = (/** @type {string} */ text) => (/memory|storage$/.test(resource) ? size : rounded)(quantity(text));
    return {
      title: titles[resource] ?? resource,
      text: limit ? `${words(used)} of ${words(limit)}` : words(used),
      share: limit ? (quantity(limit) > 0 ? quantity(used) / quantity(limit) : 1) : NaN,
    };
  });
}

/** @param {import("../lib/types.js").Usage} usage */
export function meters(usage) {
  return h("ul", { class: "meters" }, ...usageLines(usage).map(({ title, text, share }) => h("li", {},
    h("span", {}, title),
    h("span", { class: "muted" }, text),
    h("meter", { value: share || 0, low: nearLimit, high: 0.99, optimum: 0, "aria-label": title, "aria-valuetext": text }))));
}
