// Charts a function's calls, errors and latency.

import { queryOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, duration, localTime, rounded } from "../lib/format.js";
import { recentPeriods, startOf } from "../lib/periods.js";
import { poll } from "../lib/poll.js";
import { Chart, chartTable } from "../parts/chart.js";
import { RecordsTrouble, waiting } from "../parts/feedback.js";
import { filterBar, FilterFields } from "../parts/filters.js";
import { card, facts, table } from "../parts/layout.js";

/** @typedef {import("../lib/types.js").Metrics} Metrics */

const percentiles = /** @type {const} */ ([
  { key: "p50_ms", label: "Median", color: "accent", dash: [] },
  { key: "p95_ms", label: "95th percentile", color: "busy", dash: [6, 3] },
  { key: "p99_ms", label: "99th percentile", color: "bad", dash: [2, 3] },
]);
const columns = ["Calls", "Errors", "Cold starts", ...percentiles.map(({ label }) => label)];

/**
 * @param {import("../lib/records.js").Records} records
 * @param {import("../lib/address.js").Filters} filters
 */
export function metricsTab({ path, signal }, filters) {
  const [calls, errors, latency] = [new Chart("bar", signal), new Chart("bar", signal), new Chart("line", signal)];
  const list = table("Metrics", ["From", ...columns]);
  const totals = h("div", { class: "totals" }, waiting("Loading the metrics…"));
  const none = h("p", { class: "placeholder", hidden: true }, "No calls in this time.");
  const figures = h("div", { class: "stack", hidden: true }, h("div", { class: "columns" }, calls.element, errors.element), latency.element,
    h("p", { class: "hint" }, "An error is a reply of 500 or more, or a call that the platform refused or ended. Percentiles are within 10%."), chartTable(list.element));
  const trouble = new RecordsTrouble("The metrics are not up to date");

  /** @param {Metrics} metrics */
  function show({ total, points, step_seconds }) {
    const step = (step_seconds < 3600 ? counted(step_seconds / 60, "minute") : counted(step_seconds / 3600, "hour")).replace(/^1 /, "");
    const weekday = filters.values.range === "week" ? "short" : undefined;
    const clock = new Intl.DateTimeFormat(undefined, { weekday, hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
    const labels = points.map(({ time }) => clock.format(new Date(time)));
    fill(totals, facts(figuresOf(total).map((figure, i) => [columns[i], figure])));
    none.hidden = total.calls > 0;
    figures.hidden = total.calls === 0;
    calls.show({
      title: `Calls per ${step}`, summary: `${counted(total.calls, "call")} in all.`, labels, format: rounded, whole: true,
      series: [{ label: "Calls", color: "accent", values: points.map((point) => point.calls) }],
    });
    errors.show({
      title: `Errors per ${step}`, summary: `${counted(total.errors, "error")} in all.`, labels, format: rounded, whole: true,
      series: [{ label: "Errors", color: "bad", values: points.map((point) => point.errors) }],
    });
    latency.show({
      title: "Latency", summary: percentiles.map(({ key, label }) => `${label}: ${duration(total[key])}.`).join(" "), labels, format: duration,
      series: percentiles.map(({ key, label, color, dash }) => ({ label, color, dash: [...dash], values: points.map((point) => point[key] || null) })),
    });
    list.show(points.filter((point) => point.calls > 0).reverse().map((point) => [localTime(point.time), ...figuresOf(point)]));
  }

  /** @param {unknown} error */
  function report(error) {
    trouble.report(error);
    if (error) totals.querySelector(".waiting")?.remove();
  }

  const fields = new FilterFields(filters, () => {
    figures.hidden = none.hidden = true;
    fill(totals, waiting("Loading the metrics…"));
    refresh();
  });
  const element = card("Metrics",
    filterBar(fields.choice("range", "Time", Object.entries(recentPeriods).map(([name, { title }]) => [name, title]))), trouble.element, totals, none, figures);
  const refresh = poll({
    signal, within: element, pause: () => (filters.values.range === "hour" ? 5000 : 30_000), show, report,
    load: (signal) => request("GET", `${path}/metrics${queryOf({ from: startOf(filters.values.range) })}`, { signal }),
  });
  return element;
}

/**
 * @param {import("../lib/types.js").MetricsPoint} point
 * @returns {string[]} One for each of the columns.
 */
function figuresOf(point) {
  return [rounded(point.calls), rounded(point.errors), rounded(point.cold_starts), ...percentiles.map(({ key }) => (point[key] > 0 ? duration(point[key]) : "None"))];
}
