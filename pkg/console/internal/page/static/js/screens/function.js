// One function: its state, and a tab for each thing to do with it.

import { codeTab } from "../function/code.js";
import { logsTab } from "../function/logs.js";
import { schedulesTab } from "../function/schedules.js";
import { settingsTab } from "../function/settings.js";
import { ApiError, pathOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { timeLeft } from "../lib/format.js";
import { languageOf } from "../lib/languages.js";
import { poll } from "../lib/poll.js";
import { badge, problem, Trouble, waiting } from "../parts/feedback.js";
import { facts, heading, output } from "../parts/layout.js";
import { tabs } from "../parts/tabs.js";

/** @typedef {import("../lib/types.js").Description} Description */

/**
 * What the tabs share. `fn` is the latest reading, and `changes` emits "read" after each.
 * @typedef {import("../lib/types.js").Visit & {fn: Description, path: string, changes: EventTarget, refresh: () => Promise<void>}} Subject
 */

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {string} name
 * @param {string} [tab]
 */
export function functionScreen(visit, name, tab = "code") {
  const path = pathOf("functions", name);
  const [state, about, failure] = [h("span", { role: "status", "aria-label": "State" }), h("div"), h("div", { role: "alert" })];
  const loading = waiting("Loading the function…");
  const content = h("div", {}, loading);
  const trouble = new Trouble("The function cannot be read");
  /** @type {Subject | undefined} */
  let subject;

  /** @param {Description} fn */
  function show(fn) {
    fill(state, badge(fn.state));
    fill(about, facts([
      ["Language", languageOf(fn.language).title || fn.environment],
      ["Route", fn.route ? h("code", {}, `${fn.methods.join(", ")} /fn${fn.route}`) : "None"],
      ["Time left", timeLeft(fn.expires_at)],
    ]));
    fill(failure, fn.state === "failed" &&
      problem("The function has failed", output("Cause", fn.error), h("p", {}, "If the cause is in the code, mend it and deploy again. Otherwise tell your operator.")));
    if (subject) {
      subject.fn = fn;
      subject.changes.dispatchEvent(new Event("read"));
      return;
    }
    const shared = (subject = { ...visit, fn, path, changes: new EventTarget(), refresh });
    fill(content, tabs({
      code: () => codeTab(shared), logs: () => logsTab(shared), schedules: () => schedulesTab(shared), settings: () => settingsTab(shared),
    }, tab, (chosen) => history.replaceState(null, "", `#/${path}/${chosen}`)));
  }

  /** @param {unknown} error */
  function report(error) {
    trouble.report(error);
    if (!(error instanceof ApiError && error.status === 404)) return;
    // The tabs stay, so that the code can still be copied.
    loading.remove();
    fill(state, badge("missing"));
  }

  const refresh = poll({
    signal: visit.signal, pause: () => (subject?.fn.state === "building" ? 1000 : 5000), show, report,
    load: (signal) => request("GET", path, { signal }),
  });
  return h("div", { class: "stack" }, heading(name, state), about, trouble.element, failure, content);
}
