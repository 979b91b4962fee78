// Creates a function from a starter or a zip.

import { deployEvents } from "../deploy/deploy.js";
import { deployPanel } from "../deploy/panel.js";
import { newDraft } from "../drafts/new.js";
import { pathOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { languageOf, offeredLanguages } from "../lib/languages.js";
import { ask } from "../parts/dialogs.js";
import { attempt, Trouble } from "../parts/feedback.js";
import { choices, field, form, input, nameRule } from "../parts/forms.js";
import { heading } from "../parts/layout.js";
import { settingsFields } from "../parts/settings.js";
import { mayDeploy, sourceFields } from "../parts/source.js";

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {string} [suggested] A language, from the first run, for which the name is filled in too.
 */
export function createScreen(visit, suggested = "") {
  const { offer, signal } = visit;
  const [offered, draft] = [offeredLanguages(offer), newDraft()];
  const { source } = draft;
  if (!draft.unsaved && !draft.deploy?.underWay) {
    draft.name = draft.suggestedName = suggested && "hello";
    draft.chooseLanguage(offered.includes(suggested) ? suggested : offered[0]);
  }
  const name = input({ ...nameRule, maxlength: 57, value: draft.name, autofocus: true, oninput: () => (draft.name = name.value.trim()) });
  const language = choices("radio", "Language", offered.map((one) => [one, languageOf(one).title]), [source.language]);
  language.element.onchange = () => draft.chooseLanguage(language.values()[0]);
  const settings = settingsFields(visit, draft.settings, (values) => (draft.settings = values));
  const ttl = input({
    pattern: String.raw`\d+(\.\d+)?[mhd]`, title: "A number and m, h or d, such as 30m, 12h or 7d.", placeholder: "12h", value: draft.ttl,
    oninput: () => (draft.ttl = ttl.value.trim()),
  });
  const [trouble, note] = [new Trouble("The function was not created"), h("span", { class: "muted", role: "status" })];
  const panel = deployPanel(() => draft.sentAs, visit);

  const create = () => attempt(trouble, async () => {
    if (!(await mayDeploy(source))) return;
    const created = draft.create();
    panel.scrollIntoView({ block: "nearest" });
    // The user may have left and come back meanwhile, so this visit's signal does not tell.
    if ((await created) && document.querySelector(`.deploy[data-function="${draft.sentAs}"]`) && location.hash.startsWith("#/new")) {
      location.hash = `#/${pathOf("functions", draft.sentAs)}`;
    }
  });
  async function cancel() {
    const question = draft.deploy?.underWay
      ? { title: `Cancel the deploy of ${draft.sentAs}?`, consequence: "The function is not created, and what you entered here is lost." }
      : { title: "Discard this function?", consequence: "What you typed or chose here is lost." };
    if ((draft.unsaved || draft.deploy?.underWay) && !(await ask({ ...question, verb: "Discard" }))) return;
    draft.discard();
    location.hash = "#/";
  }
  async function showStarter() {
    if (await ask({ title: "Replace your code with the starter?", consequence: "What you typed in the editor is lost.", verb: "Replace" })) source.update({ files: source.base });
  }
  const starter = h("button", { type: "button", onclick: showStarter });

  // These cannot change once they have been sent, whereas a later edit of the code can follow as the next release.
  const fixed = [
    h("fieldset", { class: "columns" }, field("Name", name, nameRule.title), language.element),
    h("fieldset", { class: "stack" }, settings.access,
      h("details", {}, h("summary", {}, "More settings"), h("div", { class: "stack roomy" },
        h("div", { class: "columns" }, settings.route, settings.methods), settings.cors, settings.variables, settings.secrets,
        h("div", { class: "columns three" }, settings.memory, settings.timeout, field("Time to live", ttl, "Optional, in m, h or d. The function is then deleted."))))),
  ];
  /** @type {HTMLFormElement} */
  const fields = form(create,
    fixed[0], sourceFields(source, visit, { lone: true, submit: () => fields.requestSubmit() }), fixed[1], trouble.element,
    h("div", { class: "actions" }, h("button", { class: "primary" }, "Deploy"), h("button", { type: "button", onclick: cancel }, "Cancel"), starter, note));
  fields.addEventListener("input", () => trouble.report(null));

  function show() {
    for (const part of fixed) part.disabled = Boolean(draft.deploy?.underWay);
    settings.showDefaults(source.language);
    starter.hidden = source.mode === "zip" || !source.filesEdited;
    fill(starter, `Use the ${languageOf(source.language).title} starter`);
    fill(note, draft.queued && "Your latest changes are deployed next");
  }
  source.addEventListener("change", show, { signal });
  deployEvents.addEventListener("change", show, { signal });
  show();
  return h("div", { class: "stack" }, heading("New function"), h("div", { class: "card stack" }, fields, panel));
}
