// A function's settings, and its deletion.

import { deployPanel } from "../deploy/panel.js";
import { settingsDraftOf } from "../drafts/settings.js";
import { dropDrafts } from "../drafts/store.js";
import { remove } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { localTime } from "../lib/format.js";
import { hasRole } from "../lib/roles.js";
import { settingsOf, settingsText } from "../lib/settings.js";
import { conflictNotice } from "../parts/conflict.js";
import { ask } from "../parts/dialogs.js";
import { settingDifferences } from "../parts/diff.js";
import { attempt, notify, Trouble } from "../parts/feedback.js";
import { form } from "../parts/forms.js";
import { card, facts, group } from "../parts/layout.js";
import { settingsFields } from "../parts/settings.js";

/** @param {import("../screens/function.js").Subject} subject */
export function settingsTab(subject) {
  const { signal, fn: { name } } = subject;
  const canEdit = hasRole(subject.caller, "developer");
  const draft = settingsDraftOf(subject.fn);
  const [details, note] = [h("div"), h("span", { class: "muted", role: "status" })];
  const trouble = new Trouble("The settings were not saved");
  const button = h("button", { class: "primary" }, "Save");
  const panel = deployPanel(() => name, subject);
  let shown = draft.values;
  const fields = settingsFields(subject, shown, (values) => {
    shown = draft.values = values;
    show();
  });

  const save = () => attempt(trouble, async () => {
    const saved = subject.missing ? subject.recreate() : draft.save();
    panel.scrollIntoView({ block: "nearest" });
    await saved;
  });
  const discard = () => {
    draft.discard();
    button.focus();
  };
  const discardButton = h("button", { type: "button", onclick: discard }, "Discard changes");
  const conflict = conflictNotice({
    title: "These settings were changed elsewhere", reload: discard,
    compare: () => ({ changes: settingDifferences("Settings", settingsText(settingsOf(draft.theirs ?? draft.fn)), settingsText(draft.values)) }),
    overwrite: () => {
      draft.overrule();
      button.focus();
      save();
    },
  });

  function show() {
    const { fn } = subject;
    if (shown !== draft.values) fields.show((shown = draft.values));
    fields.showDefaults(fn.language);
    [conflict.hidden, discardButton.hidden] = [!draft.theirs, !draft.unsaved];
    fill(note, draft.unsaved && "Not saved yet");
    fill(details, facts([
      ["Environment", fn.environment], ["Package", fn.package], ["Created", localTime(fn.created_at)], ["Updated", localTime(fn.updated_at)],
      ["Expires", fn.expires_at ? localTime(fn.expires_at) : "Never"],
    ]));
  }
  draft.addEventListener("change", show, { signal });
  subject.changes.addEventListener("read", () => draft.follow(subject.fn));
  draft.follow(subject.fn);
  show();

  async function deleteFunction() {
    const deleted = await ask({
      title: `Delete ${name}?`, consequence: "Its releases, URL and schedules go with it. This cannot be undone.", verb: "Delete",
      work: () => remove(subject.path, subject.fn.etag).finally(subject.refresh),
    });
    if (!deleted) return;
    dropDrafts(name);
    notify(`Deleted ${name}.`);
    if (!signal.aborted) location.hash = "#/";
  }
  return h("div", { class: "stack" },
    h("section", { class: "card stack", "aria-label": "Settings" },
      form(save,
        h("fieldset", { class: "stack", disabled: !canEdit },
          group("Calls", "Who can call the function, and where. A change takes effect at once.", fields.access, fields.route, fields.methods, fields.cors),
          group("Environment", "What the code finds in its environment. A change makes a new release.", fields.variables, fields.secrets),
          group("Runtime", "How the code is run. A change makes a new release.", h("div", { class: "columns" }, fields.memory, fields.timeout), fields.entrypoint)),
        canEdit && conflict, trouble.element,
        h("div", { class: "actions" }, canEdit && button, discardButton, note)),
      panel),
    card("Details", details),
    canEdit && card("Delete", h("p", { class: "muted" }, "Removes the function with its releases, URL and schedules."),
      h("div", { class: "actions" }, h("button", { class: "danger", onclick: deleteFunction }, "Delete function"))));
}
