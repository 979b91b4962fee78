// Shows how two releases differ, in their settings and their files.

import { fill, h } from "../lib/dom.js";
import { languageOf } from "../lib/languages.js";
import { isSameRelease, readFiles } from "../lib/releases.js";
import { releaseLines } from "../lib/settings.js";
import { differences, settingDifferences } from "../parts/diff.js";
import { Trouble, waiting } from "../parts/feedback.js";
import { field, offerOptions } from "../parts/forms.js";
import { card } from "../parts/layout.js";

/** @typedef {import("../lib/types.js").Release} Release */

/** @param {import("../screens/function.js").Subject} subject */
export function compareCard(subject) {
  const [from, to] = [h("select", { onchange: compare }), h("select", { onchange: compare })];
  const result = h("div", { class: "stack" });
  const trouble = new Trouble("The files cannot be compared");
  const element = card("Differences", h("div", { class: "inline-fields" }, field("From", from), field("To", to)), result, trouble.element);
  let round = new AbortController();
  /** @type {Release[]} */
  let compared = [];

  async function compare() {
    const [before, after] = [from, to].map((list) => subject.releases.find(({ number }) => String(number) === list.value));
    if (!before || !after || [before, after].every((release, i) => compared[i] && isSameRelease(release, compared[i]))) return;
    compared = [before, after];
    round.abort();
    round = new AbortController();
    const signal = AbortSignal.any([subject.signal, round.signal]);
    const settings = settingDifferences("Settings", textOf(before), textOf(after));
    const note = (/** @type {string} */ text) => h("p", { class: "muted" }, text);
    trouble.report(null);
    result.replaceChildren(...settings, waiting("Comparing the files…"));
    try {
      const [old, next] = await Promise.all([before, after].map(({ number }) => readFiles(subject.fn.name, number, signal)));
      const files = old && next ? differences(old, next) : [note("A zip is too large to compare here. Download both releases.")];
      result.replaceChildren(...settings, ...files, ...(files.length === 0 ? [note(settings.length > 0 ? "Their files are the same." : "Their settings and files are the same.")] : []));
    } catch (error) {
      if (signal.aborted) return;
      fill(result, ...settings);
      trouble.report(error);
    }
  }

  function show() {
    const { releases } = subject;
    element.hidden = releases.length < 2;
    if (element.hidden) return;
    /** @type {[string, string][]} */
    const options = releases.map(({ number, current, state }) => [String(number), `Release ${number}${current ? " (current)" : state === "failed" ? " (failed)" : ""}`]);
    // At first, the newest release that worked against the one before it.
    const proved = releases.filter(({ state }) => state === "live" || state === "ready");
    const [newer, older] = proved.length > 1 ? proved : releases;
    offerOptions(from, options, String(older.number));
    offerOptions(to, options, String(newer.number));
    compare();
  }
  subject.changes.addEventListener("read", show);
  show();
  return element;
}

/** @param {Release} release */
function textOf(release) {
  const lines = releaseLines({ ...release, env: Object.entries(release.env ?? {}), secrets: release.secrets ?? [] });
  return [`Language: ${languageOf(release.language).title}`, ...lines, ""].join("\n");
}
