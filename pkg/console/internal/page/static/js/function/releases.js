// Lists a function's releases, and rolls back to, downloads or drops one.

import { remove, request, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { localTime } from "../lib/format.js";
import { isUnderWay, readArchive } from "../lib/releases.js";
import { hasRole } from "../lib/roles.js";
import { ask, cancelButton, openDialog } from "../parts/dialogs.js";
import { saveFile } from "../parts/download.js";
import { attempt, badge, notify, Trouble } from "../parts/feedback.js";
import { card, output, table } from "../parts/layout.js";
import { compareCard } from "./compare.js";
import { trafficCard } from "./traffic.js";

/** @typedef {import("../lib/types.js").Release} Release */

/** @param {import("../screens/function.js").Subject} subject */
export function releasesTab(subject) {
  const { path, fn: { name } } = subject;
  const canEdit = hasRole(subject.caller, "developer");
  const list = table("Releases", ["Release", "State", "Traffic", "Deployed", "Actions"]);
  const trouble = new Trouble("The release cannot be read");
  const element = card("Releases", h("p", { class: "muted" }, "A release takes calls only after it has been built and loaded. The last ten are kept."), trouble.element, list.element);
  element.classList.add("releases");

  /**
   * @param {import("../parts/dialogs.js").Question} question
   * @param {string} outcome
   */
  async function change({ work, ...question }, outcome) {
    if (!(await ask({ ...question, work: async () => work?.().finally(subject.refresh) }))) return;
    notify(outcome);
    // The button that was pressed is gone.
    element.querySelector("h2")?.focus();
  }

  /**
   * @param {number} release
   * @param {string} verb
   */
  const makeCurrent = (release, verb) => change({
    title: `${verb} release ${release}?`, verb: verb.replace(/ to$/, ""), harmless: true, failure: "Nothing was changed",
    consequence: "From the next call on, it takes all calls, with its own variables, secrets, memory and timeout. A deploy that is under way is cancelled.",
    work: () => write("POST", `${path}/rollback`, { body: { release }, etag: subject.fn.etag }, async () => (await request("GET", path)).release === release),
  }, `Release ${release} is live.`);

  /** @param {Release} release */
  const drop = (release) => change({
    ...(isUnderWay(release)
      ? { title: `Cancel release ${release.number}?`, verb: "Cancel deploy", consequence: "It will take no call." }
      : { title: `Drop release ${release.number}?`, verb: "Drop", consequence: "Its source goes with it, and you cannot roll back to it any more." }),
    work: () => remove(`${path}/releases/${release.number}`),
  }, `Dropped release ${release.number}.`);

  /** @param {number} number */
  const download = (number) => attempt(trouble, async () => saveFile(await readArchive(name, number), `${name}-${number}.zip`));

  /** @param {number} number */
  const showLog = (number) => attempt(trouble, async () => {
    /** @type {Release} */
    const { error, build_log } = await request("GET", `${path}/releases/${number}`);
    openDialog(`Log of release ${number}`, error && output("Cause", error), build_log && output("Build log", build_log),
      !error && !build_log && h("p", { class: "muted" }, "No build has printed anything for it."), h("div", { class: "actions" }, cancelButton("Close"))).classList.add("wide");
  });

  /** @param {Release} release */
  function rowOf(release) {
    const { number, state, traffic, current, author, created_at, archive_filename, error } = release;
    const action = (/** @type {string} */ label, /** @type {() => void} */ onclick, style = "") =>
      h("button", { class: `small ${style}`, "aria-label": `${label} release ${number}`, "data-key": `${label} ${number}`, onclick }, label.replace(/ (to|of)$/, ""));
    const verb = number < subject.fn.release ? "Roll back to" : "Promote";
    return [
      h("div", {}, h("span", { class: "name" }, String(number)), current && h("span", { class: "muted" }, " (current)"), archive_filename && h("p", { class: "hint" }, archive_filename)),
      h("div", {}, state === "ready" ? badge("kept") : badge(state), error && h("p", { class: "hint clipped" }, error)),
      h("span", { class: traffic ? "name" : "muted" }, `${traffic}%`),
      h("div", {}, h("time", { datetime: created_at }, localTime(created_at)), author && h("p", { class: "hint" }, `by ${author}`)),
      h("div", { class: "actions" },
        action("Log of", () => showLog(number)),
        state !== "failed" && action("Download", () => download(number)),
        canEdit && !current && ["ready", "live"].includes(state) && action(verb, () => makeCurrent(number, verb)),
        canEdit && !current && state !== "live" && action(isUnderWay(release) ? "Cancel" : "Drop", () => drop(release), "danger")),
    ];
  }

  const show = () => list.show(subject.releases.map(rowOf));
  subject.changes.addEventListener("read", show);
  show();
  return h("div", { class: "stack" }, element, trafficCard(subject), compareCard(subject));
}
