// The operator's view of all tenants. The API searches and pages, so their number does not matter here.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalized, counted, localTime } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { badge, problem, recordsAway, Trouble, waiting } from "../parts/feedback.js";
import { choices, field } from "../parts/forms.js";
import { table } from "../parts/layout.js";
import { measures } from "../parts/measures.js";
import { nearLimit, usageLines } from "../parts/usage.js";
import { openManageDialog } from "./manage.js";
import { tenantCell } from "./tenant.js";

/** @typedef {import("../lib/types.js").Tenant} Tenant */

const [pageSize, typingPause] = [50, 150];
const phases = ["failed", "registering", "active", "deregistering", "suspended"];
/** @type {Record<string, string>} */
const sources = { static: "Static", console: "Made by the console", label: "Labelled" };

/** @param {AbortSignal} signal */
export function overviewTab(signal) {
  const search = h("input", { type: "search", maxlength: 256, spellcheck: "false", placeholder: "Namespace, owner, plan or error" });
  const counts = new Map(["", ...phases].map((one) => [one, h("span", { class: "count" })]));
  const phase = choices("radio", "Phase", [...counts].map(([one, count]) => [one, h("span", {}, `${capitalized(one || "all")} `, count)]), [""]);
  const list = table("Tenants", ["Tenant", "Phase", "Plan", "In use", "This month", "Last error", "Actions"]);
  const listed = h("div", { class: "card flush tenants", hidden: true }, list.element);
  const [position, noUsage] = [h("div", { class: "muted", role: "status" }, waiting("Loading the tenants…")), h("div", { role: "alert" })];
  const trouble = new Trouble("The list is not up to date");
  let [offset, matching, typing] = [0, 0, 0];
  /** @type {import("../lib/types.js").TenantPage} */
  let latest;

  /** @param {string} namespace A row's button outlasts the reading that made it, so the tenant is looked up. */
  function manage(namespace) {
    const tenant = latest.tenants.find((one) => one.namespace === namespace);
    if (tenant) openManageDialog(tenant, latest.profiles, refresh);
  }

  /** @param {number} to */
  function turn(to) {
    if (to < 0 || (to > 0 && to >= matching)) return;
    offset = to;
    fill(position, waiting("Loading the tenants…"));
    refresh();
  }
  const previous = h("button", { class: "end", onclick: () => turn(offset - pageSize) }, "Previous");
  const next = h("button", { onclick: () => turn(offset + pageSize) }, "Next");
  phase.element.onchange = () => turn(0);
  search.oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => turn(0), typingPause);
  };

  /** @param {import("../lib/types.js").TenantPage} page */
  function show(page) {
    matching = page.matching;
    if (offset > 0 && page.tenants.length === 0) return turn(0);
    latest = page;
    const total = Object.values(page.phases).reduce((sum, count) => sum + count, 0);
    counts.forEach((count, one) => fill(count, (one ? (page.phases[one] ?? 0) : total).toLocaleString("en")));
    list.show(page.tenants.map((tenant) => rowOf(tenant, page, manage)));
    listed.hidden = matching === 0;
    previous.hidden = next.hidden = matching <= pageSize;
    previous.classList.toggle("spent", offset === 0);
    next.classList.toggle("spent", offset + pageSize >= matching);
    fill(position, matching === 0 ? "No tenant matches. Change the search or the phase."
      : `${matching > pageSize ? `${offset + 1} to ${offset + page.tenants.length} of ` : ""}${counted(matching, "tenant")}`);
    fill(noUsage,
      page.usage_error && problem("What is in use is unknown", h("p", { class: "verbatim" }, capitalized(page.usage_error))),
      page.month_error && recordsAway(page.month_error));
  }

  const element = h("div", { class: "stack" },
    h("div", { class: "filters", role: "search" }, field("Search", search), phase.element),
    trouble.element, noUsage, h("div", { class: "actions" }, position, previous, next), listed);
  const refresh = poll({
    signal, within: element, pause: () => 2000, show, report: trouble.report,
    load: (signal) => {
      const query = new URLSearchParams({ search: search.value, phase: phase.values()[0], offset: String(offset), limit: String(pageSize) });
      return request("GET", `operator/tenants?${query}`, { signal });
    },
  });
  return element;
}

/**
 * @param {Tenant} tenant
 * @param {import("../lib/types.js").TenantPage} page
 * @param {(namespace: string) => void} manage
 */
function rowOf(tenant, { components, month_error }, manage) {
  const { namespace, source, profile, quota, phase, usage = {}, month, last_error } = tenant;
  const allLines = usageLines(usage);
  // Beside functions and pods, only the lines that are close to their limit.
  const lines = allLines.filter(({ title, share }) => title === "Functions" || title === "Pods" || share >= nearLimit);
  const tooltip = allLines.map(({ title, text }) => `${title}: ${text}`).join("\n");
  return [
    tenantCell(tenant, h("p", { class: "hint" }, sources[source])),
    h("div", {}, badge(phase), componentsOf(tenant, components)),
    h("div", {}, profile, quota && h("p", { class: "hint" }, quota.replaceAll(",", ", "))),
    lines.length === 0 ? h("span", { class: "muted" }, tenant.suspended ? "Out of service" : "Unknown") : h("ul", { class: "plain", title: tooltip },
      ...lines.map(({ title, text, share }) => h("li", { class: share >= nearLimit ? "tight" : null }, `${title}: ${text}`))),
    month_error ? h("span", { class: "muted" }, "Unknown") : monthOf(month),
    !last_error ? h("span", { class: "muted" }, "None") : h("div", { class: phase === "failed" ? null : "muted" },
      h("p", { class: "verbatim" }, `${last_error.component}: ${last_error.message}`),
      h("p", { class: "hint" }, localTime(last_error.at), phase === "active" && ". It has recovered.")),
    h("button", { class: "small", "aria-label": `Manage ${namespace}`, "data-key": `manage ${namespace}`, onclick: () => manage(namespace) }, "Manage"),
  ];
}

/**
 * Names each component's phase, unless all are in the tenant's own.
 * @param {Tenant} tenant
 * @param {string[]} components
 */
function componentsOf({ phase, components: phaseOf }, components) {
  if (phase === "suspended" || components.every((name) => phaseOf[name] === phase)) return null;
  return h("div", { class: "chips" }, ...components.map((name) =>
    badge(phaseOf[name], name, h("span", { class: phaseOf[name] === "active" ? "unseen" : null }, `: ${phaseOf[name]}`))));
}

/** @param {import("../lib/types.js").Metered} [month] */
function monthOf(month) {
  const used = month ? measures.filter(({ key }) => month[key] > 0) : [];
  if (!month || used.length === 0) return h("span", { class: "muted" }, "Nothing");
  return h("ul", { class: "plain" }, ...used.map(({ key, title, format }) => h("li", {}, `${title}: ${format(month[key])}`)));
}
