// Shows a deploy's progress and its outcome, also to a user who has gone elsewhere.

import { pathOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalized, size } from "../lib/format.js";
import { hasRole } from "../lib/roles.js";
import { explanationOf, notify, problem, waiting, warn, withdrawWarning } from "../parts/feedback.js";
import { output } from "../parts/layout.js";
import { deployEvents, deployOf } from "./deploy.js";

/** @typedef {import("./deploy.js").Deploy} Deploy */

/**
 * @param {() => string} name The function's.
 * @param {import("../lib/types.js").Visit} visit
 */
export function deployPanel(name, { caller, signal }) {
  const [status, failure] = [h("div", { role: "status" }), h("div", { role: "alert" })];
  const [bar, amount] = [h("progress", { "aria-label": "Upload" }), h("span", { class: "muted" })];
  const upload = h("div", { class: "upload" }, bar, amount);
  const log = output("Build log");
  const logFold = h("details", {}, h("summary", {}, "Build log"), log);
  const cancel = h("button", { type: "button", class: "small", onclick: () => deployOf(name())?.cancel() }, "Cancel deploy");
  const dismiss = h("button", { type: "button", class: "small", onclick: () => deployOf(name())?.dismiss() }, "Dismiss");
  const element = h("section", { class: "deploy", "aria-label": "Deploy" }, h("div", { class: "stack" }, status, failure, upload), cancel, dismiss, logFold);
  let lastPhase = "";

  function show() {
    const deploy = deployOf(name());
    element.hidden = !deploy || deploy.dismissed;
    if (!deploy) return;
    const { phase, underWay, order, sent, release } = deploy;
    Object.assign(element.dataset, { function: deploy.name, phase });
    const failed = phase === "refused" || phase === "failed";
    fill(status, !failed && (underWay ? waiting(progressOf(deploy), false) : h("p", { class: phase === "deployed" ? "passed" : "name" }, outcomeOf(deploy))),
      underWay && deploy.error instanceof Error && h("p", { class: "hint" }, `${capitalized(deploy.error.message)}. This page keeps asking.`),
      deploy.warning && h("p", { class: "hint" }, capitalized(deploy.warning)));
    fill(failure, failed && failureOf(deploy));
    upload.hidden = phase !== "sending" || !order?.zip;
    bar.value = sent;
    amount.textContent = order?.zip ? `${size(Math.round(sent * order.zip.size))} of ${size(order.zip.size)}` : "";
    const focused = document.activeElement === cancel;
    [cancel.hidden, dismiss.hidden] = [!underWay || !hasRole(caller, "developer"), underWay];
    if (focused && !underWay) dismiss.focus();

    const atEnd = log.scrollTop + log.clientHeight >= log.scrollHeight - 8;
    logFold.hidden = !release?.build_log;
    fill(log, release?.build_log);
    if (phase !== lastPhase) logFold.open = underWay;
    if (atEnd) log.scrollTop = log.scrollHeight;
    if (phase !== lastPhase && failed) element.scrollIntoView({ block: "nearest" });
    lastPhase = phase;
  }
  deployEvents.addEventListener("change", show, { signal });
  show();
  return element;
}

/** @param {Deploy} deploy */
function progressOf({ phase, cancelling, order, sent, release, number }) {
  if (cancelling) return "Cancelling…";
  if (phase === "tracing") return "The reply was lost. Finding out what became of the deploy…";
  if (!release) return order?.zip && sent < 1 ? `Uploading ${order.zip.name}…` : "Deploying…";
  return release.state === "queued" ? `Release ${number} waits for its turn…` : `${capitalized(release.state)} release ${number}…`;
}

/** @param {Deploy} deploy What a caller of the function gets now that this deploy has come to nothing. */
function consequenceOf({ previous, order, outdated }) {
  if (outdated) return "It took no call.";
  if (order?.method === "POST" || !previous) return "The function was not created.";
  return `Release ${previous.number} serves on.`;
}

/** @param {Deploy} deploy One that has ended. */
function outcomeOf(deploy) {
  const { phase, number, release, sameRelease, cancelling, order } = deploy;
  if (phase === "refused") return `${number ? `Release ${number}` : "The release"} was refused. ${consequenceOf(deploy)}`;
  if (phase === "failed") return order?.method === "POST" ? "The function was not created." : order?.settings ? "The settings were not saved." : "Nothing was deployed.";
  if (phase === "cancelled") return `The deploy was cancelled. ${consequenceOf(deploy)}`;
  if (sameRelease) return order?.settings ? "The settings are saved." : `Nothing has changed since release ${number}.`;
  const late = cancelling ? "It was too late to cancel. " : "";
  if (release?.state !== "live") return `${late}Release ${number} is ready, and takes no calls.`;
  return `${late}Release ${number} is live${release.traffic < 100 ? `, for ${release.traffic}% of the calls` : ""}.`;
}

/** @param {Deploy} deploy */
function failureOf(deploy) {
  const { phase, release, error } = deploy;
  if (phase === "failed") return problem(outcomeOf(deploy), ...explanationOf(error));
  const cause = release?.error ?? (error instanceof Error ? error.message : "");
  // The heading says that already.
  return problem(outcomeOf(deploy), output("Cause", cause.replace(/^the code failed to \w+, so nothing has changed:\n/, "")));
}

deployEvents.addEventListener("change", (event) => {
  /** @type {Deploy} */
  const { name, underWay } = /** @type {CustomEvent} */ (event).detail;
  if (underWay) withdrawWarning(name);
});

deployEvents.addEventListener("end", (event) => {
  /** @type {Deploy} */
  const deploy = /** @type {CustomEvent} */ (event).detail;
  const inView = [...document.querySelectorAll(`.deploy[data-function="${CSS.escape(deploy.name)}"]`)].some((panel) => panel.checkVisibility());
  if (inView || !deploy.order) return;
  const text = `${deploy.name}: ${outcomeOf(deploy)}`;
  const screen = deploy.order.method === "POST" ? "new" : pathOf("functions", deploy.name, deploy.order.settings ? "settings" : "code");
  if (deploy.phase === "refused" || deploy.phase === "failed") warn(deploy.name, text, `#/${screen}`);
  else if (deploy.phase === "deployed" && deploy.cancelling) warn(deploy.name, text, `#/${pathOf("functions", deploy.name, "releases")}`);
  else notify(text);
});
