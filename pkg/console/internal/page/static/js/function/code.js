// Changes a function's source, beside a place to try it.

import { deployOf } from "../deploy/deploy.js";
import { deployPanel } from "../deploy/panel.js";
import { codeDraftOf } from "../drafts/code.js";
import { fill, h } from "../lib/dom.js";
import { hasRole } from "../lib/roles.js";
import { conflictNotice } from "../parts/conflict.js";
import { differences, settingDifferences } from "../parts/diff.js";
import { attempt, Trouble, waiting } from "../parts/feedback.js";
import { field, form, input } from "../parts/forms.js";
import { card } from "../parts/layout.js";
import { mayDeploy, sourceFields } from "../parts/source.js";
import { invokeCard } from "./invoke.js";

/** @param {import("../screens/function.js").Subject} subject */
export function codeTab(subject) {
  const { signal, fn: { name } } = subject;
  const canEdit = hasRole(subject.caller, "developer");
  const draft = codeDraftOf(name);
  const { source } = draft;
  const [trouble, unreadable] = [new Trouble("Nothing was deployed"), new Trouble("The files cannot be read")];
  const [loading, note, origin] = [h("div"), h("span", { class: "muted", role: "status" }), h("p", { class: "hint origin" })];
  const button = h("button", { class: "primary" }, "Deploy");
  const share = input({ type: "number", min: 0, max: 100, placeholder: 100 });
  const panel = deployPanel(() => name, subject);

  const deploy = () => attempt(trouble, async () => {
    if (!canEdit || !(await mayDeploy(source))) return;
    const deployed = subject.missing ? subject.recreate() : draft.deploy(share.valueAsNumber < 100 ? share.valueAsNumber : undefined);
    panel.scrollIntoView({ block: "nearest" });
    await deployed;
  });
  const discard = () => {
    draft.discard();
    button.focus();
  };
  const discardButton = h("button", { type: "button", onclick: discard }, "Discard changes");
  const conflict = conflictNotice({
    title: "This function’s code was changed elsewhere", compare: () => compare(draft), reload: discard,
    overwrite: () => {
      draft.overrule();
      button.focus();
      deploy();
    },
  });
  /** @type {HTMLFormElement} */
  const fields = form(deploy,
    sourceFields(source, subject, { lone: false, submit: () => fields.requestSubmit() }),
    canEdit && h("details", {}, h("summary", {}, "Give it only a share of the calls"),
      field("Share of calls", share, "In percent. The current release keeps the rest, until you change that under Releases.")),
    canEdit && conflict, trouble.element,
    h("div", { class: "actions" }, canEdit && button, discardButton, note));
  share.oninput = show;

  function show() {
    const { release, state, source_type, archive_filename } = subject.fn;
    // Without its files, a function can still be given a zip.
    fields.hidden = !draft.reading && !unreadable.element.firstChild;
    fill(loading, fields.hidden && (release === 0 && state === "building" ? h("p", { class: "muted" }, "The code appears here once its first release is live.") : waiting("Loading the code…")));
    origin.hidden = source_type !== "archive";
    fill(origin, `It runs from ${archive_filename || "a zip"}.`);
    [conflict.hidden, discardButton.hidden] = [!draft.theirs, !draft.unsaved];
    fill(button, share.valueAsNumber < 100 ? `Deploy to ${share.valueAsNumber}%` : "Deploy");
    fill(note, draft.queued && deployOf(name)?.underWay ? "Your latest changes are deployed next" : draft.unsaved && "Not deployed yet");
  }
  const follow = () => draft.follow(subject.fn).then(() => unreadable.report(null), unreadable.report).then(show);
  subject.changes.addEventListener("read", follow);
  source.addEventListener("change", show, { signal });
  fields.addEventListener("input", () => trouble.report(null));
  show();
  follow();

  return h("div", { class: "workbench" }, card("Code", origin, unreadable.element, loading, fields, panel), invokeCard(subject));
}

/** @param {import("../drafts/code.js").CodeDraft} draft */
function compare({ source, theirs }) {
  if (!theirs?.files || !source.files || !source.base) return { legend: "The zip is too large to compare here. Releases has both for download.", changes: [] };
  const entrypoints = (/** @type {string[]} */ ...both) => settingDifferences("Entry point", `${both[0]}\n`, `${both[1]}\n`);
  const saved = theirs.fn.entrypoint;
  if (source.mode === "zip") {
    return {
      legend: "These are the changes that were made elsewhere. Your zip would replace them.",
      changes: [...entrypoints(source.baseEntrypoint, saved), ...differences(source.base, theirs.files)],
    };
  }
  return { changes: [...entrypoints(saved, source.entrypoint ?? saved), ...differences(theirs.files, source.files)] };
}
