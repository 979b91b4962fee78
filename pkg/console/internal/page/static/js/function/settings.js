// A function's timeout and entry point, and its deletion.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { draftKey, drafts } from "../lib/drafts.js";
import { localTime } from "../lib/format.js";
import { languageOf } from "../lib/languages.js";
import { confirmDeletion, notify, perform, Trouble } from "../parts/feedback.js";
import { field, form, input, timeoutRule } from "../parts/forms.js";
import { card, facts } from "../parts/layout.js";

/** @param {import("../screens/function.js").Subject} subject */
export function settingsTab(subject) {
  const { name, language } = subject.fn;
  const [timeout, entrypoint] = [input(timeoutRule), input({ maxlength: 256, placeholder: languageOf(language).exampleEntrypoint })];
  const details = h("div");
  const trouble = new Trouble("The settings were not saved");
  const button = h("button", { class: "primary" }, "Save");

  function show() {
    const { fn } = subject;
    // A field follows its default value until the user types in it.
    [timeout.defaultValue, entrypoint.defaultValue] = [String(fn.timeout), fn.entrypoint];
    // The API can replace an entry point, but not remove it.
    entrypoint.required = fn.entrypoint !== "";
    fill(details, facts([
      ["Environment", fn.environment], ["Package", fn.package], ["Created", localTime(fn.created_at)], ["Updated", localTime(fn.updated_at)],
      ["Expires", fn.expires_at ? localTime(fn.expires_at) : "Never"],
    ]));
  }
  subject.changes.addEventListener("read", show);
  show();

  const save = () => perform(button, "Saving…", trouble, async () => {
    await request("PUT", `${subject.path}/timeout`, { body: { timeout: timeout.valueAsNumber, entrypoint: entrypoint.value } });
    await subject.refresh();
    fields.reset();
    notify("Saved the settings.");
  });
  const fields = form(save,
    h("div", { class: "columns" }, field("Timeout", timeout, "In seconds."), field("Entry point", entrypoint, "The file and the function to call.")),
    trouble.element,
    h("div", { class: "actions" }, button));

  const remove = () => confirmDeletion({
    title: `Delete ${name}?`, consequence: "Its code, route and schedules go with it. This cannot be undone.",
    work: () => request("DELETE", subject.path),
    done: () => {
      drafts.delete(draftKey(subject.caller, "function", name));
      notify(`Deleted ${name}.`);
      if (!subject.signal.aborted) location.hash = "#/";
    },
  });
  return h("div", { class: "stack" },
    card("Settings", fields),
    card("Details", details),
    card("Delete", h("p", { class: "muted" }, "Removes the function with its code, route and schedules."),
      h("div", { class: "actions" }, h("button", { class: "danger", onclick: remove }, "Delete function"))));
}
