// One function: its state, and a tab for each thing to do with it.

import { adoptDeploy, deployEvents, deployOf } from "../deploy/deploy.js";
import { codeDraftOf } from "../drafts/code.js";
import { settingsDraftOf } from "../drafts/settings.js";
import { draftOf, editedFunctions } from "../drafts/store.js";
import { codeTab } from "../function/code.js";
import { recordsTabs } from "../function/records.js";
import { releasesTab } from "../function/releases.js";
import { schedulesTab } from "../function/schedules.js";
import { settingsTab } from "../function/settings.js";
import { find, pathOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalized, timeLeft } from "../lib/format.js";
import { hasStatus } from "../lib/http.js";
import { languageOf } from "../lib/languages.js";
import { poll } from "../lib/poll.js";
import { isUnderWay, readReleases } from "../lib/releases.js";
import { hasRole } from "../lib/roles.js";
import { copyableURL } from "../parts/copy.js";
import { badge, perform, problem, Trouble, waiting } from "../parts/feedback.js";
import { facts, heading, output } from "../parts/layout.js";
import { tabs } from "../parts/tabs.js";

/** @typedef {import("../lib/types.js").Description} Description */
/** @typedef {import("../lib/types.js").Release} Release */

/**
 * @typedef {object} Shared
 * @property {Description} fn The latest reading.
 * @property {Release[]} releases
 * @property {boolean} missing The function has been deleted since that reading.
 * @property {string} path In the API.
 * @property {string[]} segments Its path in the page's address.
 * @property {EventTarget} changes Emits "read" after each reading.
 * @property {() => Promise<void>} refresh
 * @property {() => Promise<void>} recreate Makes a missing function again, from what this tab has of it.
 */

/** @typedef {import("../lib/types.js").Visit & Shared} Subject What the tabs share. */

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {string} name
 * @param {string} [tab]
 */
export function functionScreen(visit, name, tab) {
  const segments = ["functions", name];
  const path = pathOf(...segments);
  const [state, about, failure] = [h("span", { role: "status", "aria-label": "State" }), h("div", { class: "stack" }), h("div", { role: "alert" })];
  const canEdit = hasRole(visit.caller, "developer");
  const loading = waiting("Loading the function…");
  const content = h("div", {}, loading);
  const [trouble, notCreated] = [new Trouble("The function cannot be read"), new Trouble("The function was not created")];
  const again = h("button", { class: "small" }, "Create it again");
  again.onclick = () => perform(again, "Creating…", notCreated, recreate);
  const deleted = h("div", { class: "problem caution" }, h("strong", {}, "This function has been deleted, or has expired"),
    h("p", {}, "This tab still has its code and settings, with your changes."), h("div", { class: "actions" }, again), notCreated.element);
  /** @type {{unsaved: boolean, fn?: Description}} It lets the screen open for the drafts of a function that is gone. */
  const last = draftOf("reading", name, () => ({ unsaved: false }));
  /** @type {Subject | undefined} */
  let subject;
  let recordsOnly = false;

  async function recreate() {
    if (last.fn && !deployOf(name)?.underWay) await codeDraftOf(name).recreate(settingsDraftOf(last.fn).unsaved ? settingsDraftOf(last.fn).values : undefined);
  }

  /** @param {[Description, Release[]]} reading */
  function show([fn, releases]) {
    last.fn = fn;
    deployOf(name)?.review(releases);
    adoptDeploy(name, releases);
    fill(state, fn.release > 0 && releases.some(isUnderWay) ? badge("building", "Deploying") : badge(fn.state));
    fill(about, factsOf(fn, releases), canEdit && fn.project && h("p", { class: "note" },
      "This function is deployed from the file of the project ", h("strong", {}, fn.project), ". The next ", h("code", {}, "fission-mt deploy"), " overwrites what you change here."));
    fill(failure, fn.state === "failed" &&
      problem("The function has failed", output("Cause", fn.error), h("p", {}, "If the cause is in the code, mend it or roll back. Otherwise tell your operator.")));
    if (subject) {
      Object.assign(subject, { fn, releases, missing: false });
      subject.changes.dispatchEvent(new Event("read"));
      return;
    }
    const shared = (subject = { ...visit, fn, releases, missing: false, path, segments, changes: new EventTarget(), refresh, recreate });
    fill(content, tabs(segments, tab, {
      code: () => codeTab(shared),
      ...recordsTabs(shared, () => ({ release: shared.fn.release, building: shared.releases.some(({ state }) => state === "building") })),
      releases: () => releasesTab(shared), schedules: () => schedulesTab(shared), settings: () => settingsTab(shared),
    }));
  }

  /** Shows the records of a function that was gone before the screen opened, if any are kept. */
  async function offerRecords() {
    const logs = await find(`${path}/logs?tail=1`, { signal: visit.signal }).catch(() => null);
    if (!logs || subject || recordsOnly) return;
    recordsOnly = true;
    trouble.report(null);
    fill(state, badge("deleted"));
    fill(about, h("p", { class: "muted" }, "This function has been deleted, or has expired. Its records are kept for a while."));
    fill(content, tabs(segments, tab, recordsTabs({ path, segments, signal: visit.signal })));
  }

  /** @param {unknown} error */
  function report(error) {
    if (!hasStatus(error, 404)) return trouble.report(error);
    loading.remove();
    deployOf(name)?.review([]);
    if (!subject && last.fn && editedFunctions().has(name)) show([last.fn, []]);
    if (!subject && recordsOnly) return trouble.report(null);
    if (!subject) offerRecords();
    // The tabs stay, so that nothing in them is lost.
    if (subject) subject.missing = true;
    const canRecreate = Boolean(canEdit && subject && codeDraftOf(name).reading);
    trouble.report(canRecreate ? null : error);
    fill(failure, canRecreate && deleted);
    fill(state, badge(subject ? "deleted" : "missing"));
  }

  const refresh = poll({
    signal: visit.signal, pause: () => (subject?.releases.some(isUnderWay) ? 1500 : 5000), show, report,
    load: (signal) => Promise.all([request("GET", path, { signal }), readReleases(name, signal)]),
  });
  deployEvents.addEventListener("end", refresh, { signal: visit.signal });
  return h("div", { class: "stack" }, heading(name, state), about, trouble.element, failure, content);
}

/**
 * @param {Description} fn
 * @param {Release[]} releases
 */
function factsOf(fn, releases) {
  const live = releases.filter(({ traffic }) => traffic > 0).reverse();
  return facts([
    ["URL", copyableURL(fn)],
    ["Access", capitalized(fn.access)],
    ["Methods", fn.methods.join(", ") || "None"],
    ["Language", languageOf(fn.language).title || fn.environment],
    ["Release", live.length > 1 ? live.map(({ number, traffic }) => `${number} (${traffic}%)`).join(", ") : String(fn.release || "None yet")],
    ["Time left", timeLeft(fn.expires_at)],
  ]);
}
