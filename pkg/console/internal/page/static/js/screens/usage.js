// What the tenant used in a month, by day and by function.

import { addressOf, Filters } from "../lib/address.js";
import { queryOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { boundsOf, daysOf } from "../lib/periods.js";
import { poll } from "../lib/poll.js";
import { Chart, chartTable } from "../parts/chart.js";
import { RecordsTrouble, waiting } from "../parts/feedback.js";
import { filterBar, FilterFields } from "../parts/filters.js";
import { card, facts, heading, table } from "../parts/layout.js";
import { figuresOf, measures, measureTitles, otherNames } from "../parts/measures.js";

/** @typedef {import("../lib/types.js").UsageHistory} UsageHistory */

const dayFormat = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", timeZone: "UTC" });

/** @param {import("../lib/types.js").Visit} visit */
export function usageScreen({ signal }) {
  const filters = new Filters(["usage"]);
  const chart = new Chart("bar", signal);
  const [byDay, byFunction] = [table("Usage by day", ["Day", ...measureTitles]), table("Usage by function", ["Function", ...measureTitles])];
  const totals = h("div", { class: "totals" }, waiting("Loading the usage…"));
  const none = h("p", { class: "placeholder", hidden: true }, "Nothing was used in this month.");
  const trouble = new RecordsTrouble("The usage is not up to date");
  const month = new FilterFields(filters, () => {
    details.hidden = none.hidden = true;
    fill(totals, waiting("Loading the usage…"));
    refresh();
  }).month();
  const measure = new FilterFields(filters, () => refresh()).choice("measure", "Measure", measures.map(({ key, title }) => [key, title]));
  const details = h("div", { class: "stack", hidden: true },
    card("By day", filterBar(measure), chart.element, chartTable(byDay.element)),
    card("By function", h("div", { class: "records" }, byFunction.element)));

  /** @param {UsageHistory} history */
  function show({ total, days, functions }) {
    const { key, title, format, whole } = measures.find(({ key }) => key === filters.values.measure) ?? measures[0];
    const isUsed = (/** @type {import("../lib/types.js").Metered} */ row) => measures.some(({ key }) => row[key] > 0);
    const allDays = daysOf(filters.values.month);
    fill(totals, facts(figuresOf(total).map((figure, i) => [measureTitles[i], figure])));
    none.hidden = isUsed(total);
    details.hidden = !isUsed(total);
    chart.show({
      title: `${title} by day`, summary: `${format(total[key])} in the month.`, format, whole, labels: allDays.map((day) => dayFormat.format(new Date(day))),
      series: [{ label: title, color: key === "errors" ? "bad" : "accent", values: allDays.map((day) => days.find((row) => row.day === day)?.[key] ?? 0) }],
    });
    byDay.show(days.filter(isUsed).map((row) => [dayFormat.format(new Date(row.day)), ...figuresOf(row)]));
    byFunction.show(functions.map((row) => [
      otherNames.get(row.function) ?? h("a", { class: "name", href: addressOf(["functions", row.function, "metrics"]), "data-key": row.function }, row.function),
      ...figuresOf(row),
    ]));
  }

  /** @param {unknown} error */
  function report(error) {
    trouble.report(error);
    if (error) totals.querySelector(".waiting")?.remove();
  }

  const refresh = poll({
    signal, pause: () => 5000, show, report,
    load: (signal) => request("GET", `usage/history${queryOf(boundsOf(filters.values.month))}`, { signal }),
  });
  return h("div", { class: "stack" },
    heading("Usage"),
    h("div", { class: "card stack" }, filterBar(month), trouble.element, totals,
      h("p", { class: "hint" }, "Days and months are in UTC. Execution is the time that calls took. Memory is that of your pods, times how long they ran.")),
    none, details);
}
