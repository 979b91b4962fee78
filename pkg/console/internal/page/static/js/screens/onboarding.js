// Shows the namespace becoming ready, stage by stage.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";
import { poll } from "../lib/poll.js";
import { Trouble } from "../parts/feedback.js";
import { heading } from "../parts/layout.js";

/** @typedef {import("../lib/types.js").Readiness} Readiness */

/** @type {Record<string, string>} */
const titles = { namespace: "Creating your namespace", rbac: "Granting access and quota", "control-plane": "Connecting Fission’s components" };
// Long enough to see the last stage done.
const lingering = 700;

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {boolean} createTenant The user has asked for a namespace. Only the first request that arrives may make it.
 * @param {() => void} done
 */
export function onboardingScreen({ caller, signal }, createTenant, done) {
  const stages = h("ol", { class: "stages", "aria-label": "Stages", "aria-live": "polite" });
  const trouble = new Trouble("Your namespace is not ready");
  const help = h("p", { class: "muted", hidden: true }, "This page keeps checking. If nothing changes, send your operator this message and your namespace’s name.");
  const skip = h("button", { hidden: true, onclick: done }, "Continue anyway");
  const finished = new AbortController();
  let rounds = 0;

  /** @param {Readiness} readiness */
  function show(readiness) {
    const current = readiness.stages.findIndex((stage) => !stage.done);
    fill(stages, ...readiness.stages.map(({ name, done, message }, i) =>
      h("li", { class: done ? "done" : i === current ? "current" : null },
        titles[name] ?? name,
        h("span", { class: "unseen" }, done ? ": done" : ": waiting"),
        i === current && message && h("p", { class: "hint verbatim" }, capitalized(message)))));
    help.hidden = readiness.ready || rounds < 10;
    // A fault in one component need not concern what the user came for.
    skip.hidden = help.hidden || current === 0;
    if (readiness.ready) {
      finished.abort();
      setTimeout(() => signal.aborted || done(), rounds > 1 ? lingering : 0);
    }
  }

  show({ ready: false, stages: Object.keys(titles).map((name) => ({ name, done: false })) });
  poll({
    signal: AbortSignal.any([signal, finished.signal]), pause: () => (rounds < 20 ? 200 : 2000), show, report: trouble.report,
    load: async (signal) => {
      rounds++;
      const readiness = await request("GET", "ns/status", { signal, createTenant });
      createTenant = false;
      return readiness;
    },
  });
  return h("div", { class: "card narrow stack" },
    heading("Getting ready"), h("p", { class: "muted" }, h("code", {}, caller.namespace)), stages, trouble.element, help, skip);
}
