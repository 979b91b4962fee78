// Lists a function's invocations, each of which leads to its lines.

import { h } from "../lib/dom.js";
import { duration, localTime } from "../lib/format.js";
import { linesAddress, succeeded } from "../lib/records.js";
import { badge } from "../parts/feedback.js";
import { boundsOfRange, filterBar, FilterFields } from "../parts/filters.js";
import { card } from "../parts/layout.js";
import { pagedTable } from "../parts/paged.js";

/** @typedef {import("../lib/types.js").Invocation} Invocation */

/** @type {Record<string, string>} */
const triggers = { http: "HTTP", console: "Console", schedule: "Schedule", watch: "Watch", internal: "Internal" };

/**
 * @param {import("../lib/records.js").Records} records
 * @param {import("../lib/address.js").Filters} filters
 */
export function invocationsTab({ path, segments, signal }, filters) {
  const fields = new FilterFields(filters, () => list.restart());
  const bar = filterBar(fields.choice("trigger", "Trigger", [["", "Any trigger"], ...Object.entries(triggers)]), ...fields.timeRange(), fields.flag("failed", "Only failed ones"));

  /** @param {Invocation} one */
  const rowOf = (one) => [
    h("time", { datetime: one.time }, localTime(one.time)),
    h("div", {}, statusBadge(one), one.reason && h("p", { class: "hint" }, one.reason)),
    h("span", {}, duration(one.duration_ms), one.cold && h("span", { class: "muted" }, ", cold start")),
    h("span", {}, triggers[one.trigger] ?? one.trigger, one.trigger_name && h("span", { class: "muted" }, ` ${one.trigger_name}`)),
    one.method,
    one.release ? String(one.release) : "",
    h("a", { class: "id", href: linesAddress(segments, one.id), "data-key": `${one.time} ${one.id}` }, one.id),
  ];
  const list = pagedTable({
    signal, label: "Invocations", columns: ["Time", "Result", "Duration", "Trigger", "Method", "Release", "Lines"], path: `${path}/invocations`,
    query: () => ({ trigger: filters.values.trigger, failed: filters.values.failed, ...boundsOfRange(filters.values) }),
    rowsOf: (/** @type {{invocations: Invocation[], next?: string}} */ page) => page.invocations.map(rowOf),
    none: "No invocation to show. A new one takes a few seconds to appear.",
  });
  return card("Invocations", bar, list.element,
    h("p", { class: "hint" }, "A failed one has a status of 400 or more, or was ended by the platform. Above a rate, this list is a sample; successes and failures are sampled apart. Metrics and Usage count every call."));
}

/** @param {Invocation} invocation */
export function statusBadge(invocation) {
  return badge(succeeded(invocation) ? "ready" : "failed", `Status ${invocation.status}`);
}
