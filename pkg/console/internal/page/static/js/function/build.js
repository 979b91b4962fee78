// Shows the output of the build of the release that a function runs.

import { request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { waiting } from "../parts/feedback.js";
import { card, output } from "../parts/layout.js";

/** @typedef {() => {release: number, building: boolean}} BuildState As the function's screen last read it. */

/**
 * @param {import("../lib/records.js").Records} records
 * @param {BuildState} [state] Without it, the output is read once.
 */
export function buildCard({ path, signal }, state = () => ({ release: 0, building: false })) {
  const content = h("div", { class: "stack" });
  const box = card("Build output", content);
  box.hidden = true;
  const element = h("div", {}, box);
  /** @type {{release: number, text?: string} | undefined} */
  let known;

  poll({
    signal, within: element, pause: () => 1500,
    // The output comes with a log's first page, and changes only with the release.
    load: async (signal) => {
      const { release } = state();
      return known?.release === release ? known : { release, text: (await request("GET", `${path}/logs?tail=1`, { signal })).build_log };
    },
    show: (loaded) => {
      const { building } = state();
      known = loaded;
      box.hidden = !building && !loaded.text;
      fill(content, building && waiting("Building…"), loaded.text && output("Build output", loaded.text));
    },
    // The log above it reads the same route, and reports the error.
    report: () => {},
  });
  return element;
}
