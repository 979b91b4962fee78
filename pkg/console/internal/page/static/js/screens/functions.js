// The list of functions, and how much of the quota is in use.

import { editedFunctions } from "../drafts/store.js";
import { pathOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalized, timeLeft } from "../lib/format.js";
import { languageOf, offeredLanguages } from "../lib/languages.js";
import { poll } from "../lib/poll.js";
import { hasRole } from "../lib/roles.js";
import { copyableURL } from "../parts/copy.js";
import { badge, Trouble, waiting } from "../parts/feedback.js";
import { card, heading, table } from "../parts/layout.js";
import { meters } from "../parts/usage.js";

/** @typedef {import("../lib/types.js").Summary} Summary */

/** @param {import("../lib/types.js").Visit} visit */
export function functionsScreen({ offer, caller, signal }) {
  const canEdit = hasRole(caller, "developer");
  const list = table("Functions", ["Name", "Language", "URL", "Access", "State", "Time left"]);
  const [listed, firstRun] = [h("div", { class: "card flush functions", hidden: true }, list.element), canEdit ? firstRunCard(offer) : emptyCard()];
  const [loading, usage] = [waiting("Loading your functions…"), h("div", {}, waiting("Loading…"))];
  const trouble = new Trouble("The list is not up to date");

  poll({
    signal, pause: () => 3000, report: trouble.report,
    load: (signal) => Promise.all([request("GET", "function-summaries", { signal }), request("GET", "usage", { signal })]),
    show: (/** @type {[Summary[], {quota: import("../lib/types.js").Usage}]} */ [functions, { quota }]) => {
      loading.remove();
      const edited = editedFunctions();
      const orphans = [...edited].filter((name) => !functions.some((fn) => fn.name === name));
      const rows = [...functions.map((fn) => rowOf(fn, edited.has(fn.name))), ...orphans.map((name) => [nameOf(name, true), "", "", "", badge("deleted"), ""])];
      [listed.hidden, firstRun.hidden] = [rows.length === 0, rows.length > 0];
      list.show(rows);
      // Kubernetes counts a moment later.
      if (quota.functions) quota.functions.used = String(functions.length);
      fill(usage, Object.keys(quota).length > 0 ? meters(quota) : h("p", { class: "muted" }, "You have no quota."));
    },
  });
  return h("div", { class: "stack" },
    heading("Functions", canEdit && h("a", { class: "button primary end", href: "#/new" }, "New function")),
    trouble.element, loading, firstRun, listed, card("Quota", usage));
}

/**
 * @param {string} name
 * @param {boolean} edited
 * @param {string} [project]
 */
function nameOf(name, edited, project) {
  return h("div", {}, h("a", { class: "name", href: `#/${pathOf("functions", name)}`, "data-key": name }, name),
    project && h("p", { class: "hint" }, `Project ${project}`), edited && h("p", { class: "hint" }, "Has changes in this tab"));
}

/**
 * @param {Summary} fn
 * @param {boolean} edited
 */
function rowOf(fn, edited) {
  return [
    nameOf(fn.name, edited, fn.project),
    languageOf(fn.language).title || fn.environment,
    copyableURL(fn),
    capitalized(fn.access),
    badge(fn.state),
    h("span", { class: fn.expires_at ? null : "muted" }, timeLeft(fn.expires_at)),
  ];
}

function emptyCard() {
  return h("section", { class: "card first-run stack", hidden: true }, h("h2", {}, "No functions yet"), h("p", { class: "muted" }, "They appear here once a developer has deployed them."));
}

/** @param {import("../lib/types.js").Offer} offer */
function firstRunCard(offer) {
  return h("section", { class: "card first-run stack", hidden: true },
    h("h2", {}, "Deploy your first function"),
    h("p", { class: "muted" }, "Pick a language. Its starter works as it is: deploy it, run it, and then make it yours."),
    h("div", { class: "actions" }, ...offeredLanguages(offer).map((name) => h("a", { class: "button", href: `#/new/${name}` }, languageOf(name).title))));
}
