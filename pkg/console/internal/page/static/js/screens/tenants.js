// The operator's view of all tenants. The API searches and pages, so their number does not matter here.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalized, counted, localTime } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { badge, problem, Trouble, waiting } from "../parts/feedback.js";
import { choices, field } from "../parts/forms.js";
import { heading, table } from "../parts/layout.js";
import { nearLimit, usageLines } from "../parts/usage.js";

/** @typedef {import("../lib/types.js").Tenant} Tenant */

const [pageSize, typingPause] = [50, 150];
const phases = ["failed", "registering", "active", "deregistering", "suspended"];
/** @type {Record<string, string>} */
const sources = { static: "Static", console: "Made by the console", label: "Labelled" };

/** @param {import("../lib/types.js").Visit} visit */
export function tenantsScreen({ signal }) {
  const search = h("input", { type: "search", maxlength: 256, spellcheck: "false", placeholder: "Namespace, profile, error or subject" });
  const counts = new Map(["", ...phases].map((one) => [one, h("span", { class: "count" })]));
  const phase = choices("radio", "Phase", [...counts].map(([one, count]) => [one, h("span", {}, `${capitalized(one || "all")} `, count)]), [""]);
  const list = table("Tenants", ["Tenant", "Phase", "Components", "Profile", "Usage", "Last error"]);
  const listed = h("div", { class: "card flush tenants", hidden: true }, list.element);
  const [position, noUsage] = [h("div", { class: "muted", role: "status" }, waiting("Loading the tenants…")), h("div", { role: "alert" })];
  const trouble = new Trouble("The list is not up to date");
  let [offset, matching, typing] = [0, 0, 0];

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
    const total = Object.values(page.phases).reduce((sum, count) => sum + count, 0);
    counts.forEach((count, one) => fill(count, (one ? (page.phases[one] ?? 0) : total).toLocaleString("en")));
    list.show(page.tenants.map((tenant) => rowOf(tenant, page.components)));
    listed.hidden = matching === 0;
    previous.hidden = next.hidden = matching <= pageSize;
    previous.classList.toggle("spent", offset === 0);
    next.classList.toggle("spent", offset + pageSize >= matching);
    fill(position, matching === 0 ? "No tenant matches. Change the search or the phase."
      : `${matching > pageSize ? `${offset + 1} to ${offset + page.tenants.length} of ` : ""}${counted(matching, "tenant")}`);
    fill(noUsage, page.usage_error && problem("Usage is unknown", h("p", { class: "verbatim" }, capitalized(page.usage_error))));
  }

  const refresh = poll({
    signal, pause: () => 2000, show, report: trouble.report,
    load: (signal) => {
      const query = new URLSearchParams({ search: search.value, phase: phase.values()[0], offset: String(offset), limit: String(pageSize) });
      return request("GET", `operator/tenants?${query}`, { signal });
    },
  });
  return h("div", { class: "stack" },
    heading("Tenants"),
    h("div", { class: "filters", role: "search" }, field("Search", search), phase.element),
    trouble.element, noUsage, h("div", { class: "actions" }, position, previous, next), listed);
}

/**
 * @param {Tenant} tenant
 * @param {string[]} components
 */
function rowOf({ namespace, source, profile, phase, usage = {}, last_error, components: phaseOf }, components) {
  const allLines = usageLines(usage);
  // Beside functions and pods, only the lines that are close to their limit.
  const lines = allLines.filter(({ title, share }) => title === "Functions" || title === "Pods" || share >= nearLimit);
  const tooltip = allLines.map(({ title, text }) => `${title}: ${text}`).join("\n");
  return [
    h("div", {}, h("span", { class: "name" }, namespace), h("p", { class: "hint" }, sources[source])),
    badge(phase),
    h("div", { class: "chips" }, ...components.map((name) =>
      badge(phaseOf[name], name, h("span", { class: phaseOf[name] === "active" ? "unseen" : null }, `: ${phaseOf[name]}`)))),
    profile,
    lines.length === 0 ? h("span", { class: "muted" }, "Unknown") : h("ul", { class: "plain", title: tooltip },
      ...lines.map(({ title, text, share }) => h("li", { class: share >= nearLimit ? "tight" : null }, `${title}: ${text}`))),
    !last_error ? h("span", { class: "muted" }, "None") : h("div", { class: phase === "failed" ? null : "muted" },
      h("p", { class: "verbatim" }, `${last_error.component}: ${last_error.message}`),
      h("p", { class: "hint" }, localTime(last_error.at), phase === "active" && ". It has recovered.")),
  ];
}
