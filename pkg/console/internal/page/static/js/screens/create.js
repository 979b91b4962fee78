// Creates a function from a starter or a zip.

import { pathOf, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { draftKey, drafts } from "../lib/drafts.js";
import { languageOf, offeredLanguages } from "../lib/languages.js";
import { notify, perform, Trouble } from "../parts/feedback.js";
import { choices, field, form, input, methods, nameRule, timeoutRule } from "../parts/forms.js";
import { heading } from "../parts/layout.js";
import { Source } from "../parts/source.js";

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {string} [suggested] A language, from the first run, for which the name is filled in too.
 */
export function createScreen({ offer, caller, signal }, suggested = "") {
  const offered = offeredLanguages(offer);
  const name = input({ ...nameRule, maxlength: 57, value: suggested && "hello", autofocus: true });
  const language = choices("radio", "Language", offered.map((one) => [one, languageOf(one).title]), [offered.includes(suggested) ? suggested : offered[0]]);
  const route = input({ maxlength: 256, placeholder: "/shop/orders" });
  const allowed = choices("checkbox", "Methods", methods.map((method) => [method, method]), ["GET", "POST"]);
  const timeout = input({ ...timeoutRule, value: 60 });
  const ttl = input({ pattern: String.raw`\d+(\.\d+)?[mhd]`, title: "A number and m, h or d, such as 30m, 12h or 7d.", placeholder: "12h" });
  const trouble = new Trouble("The function was not created");
  const button = h("button", { class: "primary" }, "Deploy");

  const source = new Source(offer, { zip: false, submit: () => fields.requestSubmit(), changed: () => trouble.report(null) });
  const openStarter = () => {
    const [chosen] = language.values();
    source.open(draftKey(caller, "starter", chosen), chosen, languageOf(chosen).starter, languageOf(chosen).defaultEntrypoint);
  };
  language.element.onchange = openStarter;
  openStarter();

  const discardDrafts = () => offered.forEach((one) => drafts.delete(draftKey(caller, "starter", one)));
  const create = () => perform(button, "Deploying…", trouble, async () => {
    if (allowed.values().length === 0) throw new Error("choose at least one method, under “More settings”.");
    const [chosen] = language.values();
    const body = await source.body({
      name: name.value, language: chosen, route: route.value, methods: allowed.values(), timeout: timeout.valueAsNumber, ttl: ttl.value,
    });
    const created = await request("POST", "functions", { body });
    // What was typed meanwhile goes on as the function's draft.
    const [typed, key] = [drafts.get(draftKey(caller, "starter", chosen)), draftKey(caller, "function", created.name)];
    if (typed && "code" in body && typed !== body.code) drafts.set(key, typed);
    else drafts.delete(key);
    discardDrafts();
    notify(`Deployed ${created.name}.`);
    if (!signal.aborted) location.hash = `#/${pathOf("functions", created.name)}`;
  });
  const fields = form(create,
    h("div", { class: "columns" }, field("Name", name, nameRule.title), language.element),
    source.element,
    h("details", {}, h("summary", {}, "More settings"), h("div", { class: "columns" },
      field("Route", route, "Optional. By default it ends in the function’s name."),
      allowed.element,
      field("Timeout", timeout, "In seconds."),
      field("Time to live", ttl, "Optional, in m, h or d. The function is then deleted."))),
    trouble.element,
    h("div", { class: "actions" }, button, h("a", { class: "button", href: "#/", onclick: discardDrafts }, "Cancel")));
  return h("div", { class: "stack" }, heading("New function"), h("div", { class: "card" }, fields));
}
