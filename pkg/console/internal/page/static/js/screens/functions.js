// The list of functions, and the usage.

import { pathOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { timeLeft } from "../lib/format.js";
import { languageOf, offeredLanguages } from "../lib/languages.js";
import { poll } from "../lib/poll.js";
import { badge, Trouble, waiting } from "../parts/feedback.js";
import { card, heading, table } from "../parts/layout.js";
import { meters } from "../parts/usage.js";

/** @typedef {import("../lib/types.js").Summary} Summary */

/** @param {import("../lib/types.js").Visit} visit */
export function functionsScreen({ offer, signal }) {
  const list = table("Functions", ["Name", "Language", "Route", "State", "Time left"]);
  const [listed, firstRun] = [h("div", { class: "card flush", hidden: true }, list.element), firstRunCard(offer)];
  const [loading, usage] = [waiting("Loading your functions…"), h("div", {}, waiting("Loading…"))];
  const trouble = new Trouble("The list is not up to date");

  poll({
    signal, pause: () => 3000, report: trouble.report,
    load: (signal) => Promise.all([request("GET", "function-summaries", { signal }), request("GET", "usage", { signal })]),
    show: (/** @type {[Summary[], {quota: import("../lib/types.js").Usage}]} */ [functions, { quota }]) => {
      loading.remove();
      [listed.hidden, firstRun.hidden] = [functions.length === 0, functions.length > 0];
      list.show(functions.map(rowOf));
      // Kubernetes counts a moment later.
      if (quota.functions) quota.functions.used = String(functions.length);
      fill(usage, Object.keys(quota).length > 0 ? meters(quota) : h("p", { class: "muted" }, "You have no quota."));
    },
  });
  return h("div", { class: "stack" },
    heading("Functions", h("a", { class: "button primary end", href: "#/new" }, "New function")),
    trouble.element, loading, firstRun, listed, card("Usage", usage));
}

/** @param {Summary} fn */
function rowOf(fn) {
  return [
    h("a", { class: "name", href: `#/${pathOf("functions", fn.name)}`, "data-key": fn.name }, fn.name),
    languageOf(fn.language).title || fn.environment,
    fn.route ? h("code", {}, `/fn${fn.route}`) : "None",
    badge(fn.state),
    h("span", { class: fn.expires_at ? null : "muted" }, timeLeft(fn.expires_at)),
  ];
}

/** @param {import("../lib/types.js").Offer} offer */
function firstRunCard(offer) {
  return h("section", { class: "card first-run stack", hidden: true },
    h("h2", {}, "Deploy your first function"),
    h("p", { class: "muted" }, "Pick a language. Its starter works as it is: deploy it, run it, and then make it yours."),
    h("div", { class: "actions" }, ...offeredLanguages(offer).map((name) => h("a", { class: "button", href: `#/new/${name}` }, languageOf(name).title))));
}
