// Follows a function's logs and its build's output.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { Trouble, waiting } from "../parts/feedback.js";
import { card, output } from "../parts/layout.js";

const [linesAsked, linesKept] = [500, 2000];

/** @param {import("../screens/function.js").Subject} subject */
export function logsTab(subject) {
  const follow = h("input", { type: "checkbox", checked: true });
  const lines = h("div", { class: "output log", role: "log", tabindex: 0, "aria-label": "Log", hidden: true });
  const [idle, build] = [h("div", {}, waiting("Loading the log…")), h("div", { class: "stack" })];
  const buildCard = card("Build output", build);
  buildCard.hidden = true;
  const trouble = new Trouble("The log is not up to date");
  const element = h("div", { class: "stack" },
    card("Logs", h("label", { class: "check" }, follow, "Follow"), trouble.element, idle, lines), buildCard);
  // Asking only for later lines would miss those of a pod that was read a moment before another.
  /** @type {Map<string, Element>} */
  const seen = new Map();
  const knownPods = new Set();

  /** @param {import("../lib/types.js").Logs | null} logs */
  function show(logs) {
    if (!logs) return;
    const atEnd = lines.scrollTop + lines.clientHeight >= lines.scrollHeight - 8;
    const pods = new Set();
    for (const { time, pod, text } of logs.lines) {
      const key = `${time} ${pod} ${text}`;
      // A pod's lines begin with one that was shown before, unless more came than were asked for.
      const afterGap = knownPods.has(pod) && !pods.has(pod);
      pods.add(pod);
      knownPods.add(pod);
      if (seen.has(key)) continue;
      seen.set(key, lines.appendChild(h("div", { class: afterGap ? "after-gap" : null },
        h("time", { datetime: time }, new Date(time).toLocaleTimeString(undefined, { hourCycle: "h23" })),
        h("span", { class: "muted", title: pod }, pod.slice(-5)),
        h("span", {}, text))));
    }
    for (const [oldest, line] of [...seen].slice(0, -linesKept)) {
      seen.delete(oldest);
      line.remove();
    }
    lines.hidden = seen.size === 0;
    if (atEnd) lines.scrollTop = lines.scrollHeight;
    fill(idle, lines.hidden && h("p", { class: "muted" }, "Nothing yet. Run the function, and what it prints appears here. An idle pod goes, with its log."));

    const building = subject.releases.some(({ state }) => state === "building");
    buildCard.hidden = !building && !logs.build_log;
    fill(build, building && waiting("Building…"), logs.build_log && output("Build output", logs.build_log));
  }

  const refresh = poll({
    signal: subject.signal, pause: () => 1500, show, report: trouble.report,
    load: async (signal) => (follow.checked && !element.closest("[hidden]") ? request("GET", `${subject.path}/logs?tail=${linesAsked}`, { signal }) : null),
  });
  follow.onchange = refresh;
  return element;
}
