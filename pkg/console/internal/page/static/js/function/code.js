// Changes a function's source, beside a place to try it.

import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { draftKey } from "../lib/drafts.js";
import { languageOf } from "../lib/languages.js";
import { notify, perform, Trouble } from "../parts/feedback.js";
import { form } from "../parts/forms.js";
import { card } from "../parts/layout.js";
import { Source } from "../parts/source.js";
import { invokeCard } from "./invoke.js";

/** @param {import("../screens/function.js").Subject} subject */
export function codeTab(subject) {
  const { offer, caller, path } = subject;
  const trouble = new Trouble("Nothing was deployed");
  const button = h("button", { class: "primary" }, "Deploy");
  const discard = h("button", { type: "button" }, "Discard changes");
  const [edited, archive] = [h("span", { class: "muted" }, "Not deployed yet"), h("p", { class: "muted" })];

  const showEdited = () => (edited.hidden = discard.hidden = source.isZip || !source.editor.edited);
  const changed = () => {
    trouble.report(null);
    showEdited();
  };
  const deploy = () => perform(button, "Deploying…", trouble, async () => {
    const body = await source.body({});
    await request("PUT", `${path}/${body instanceof FormData ? "archive" : "code"}`, { body });
    if (body instanceof FormData) source.upload.clear();
    await subject.refresh();
    notify("Deployed. The next call runs the new code.");
  });
  const source = new Source(offer, { zip: subject.fn.source_type === "archive", submit: deploy, changed });
  discard.onclick = () => {
    source.editor.discard();
    showEdited();
    button.focus();
  };

  function show() {
    const { name, language, code, entrypoint, source_type, archive_filename } = subject.fn;
    archive.hidden = source_type !== "archive";
    archive.textContent = `It runs from ${archive_filename || "an archive"}. What you deploy here replaces all of that.`;
    source.open(draftKey(caller, "function", name), language, archive.hidden ? code : languageOf(language).starter, entrypoint);
    showEdited();
  }
  subject.changes.addEventListener("read", show);
  show();

  return h("div", { class: "workbench" },
    card("Code", archive, form(deploy, source.element, trouble.element, h("div", { class: "actions" }, button, discard, edited))),
    invokeCard(subject));
}
