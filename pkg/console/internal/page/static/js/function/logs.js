// Searches and follows a function's logs.

import { queryOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, localTime } from "../lib/format.js";
import { fromMicroseconds, toMicroseconds } from "../lib/periods.js";
import { poll } from "../lib/poll.js";
import { linesAddress } from "../lib/records.js";
import { perform, RecordsTrouble, Trouble, waiting } from "../parts/feedback.js";
import { boundsOfRange, filterBar, FilterFields } from "../parts/filters.js";
import { card } from "../parts/layout.js";
import { LogView, maxLines } from "../parts/logview.js";

/** @typedef {import("../lib/types.js").Logs} Logs */
/** @typedef {Record<string, string | undefined>} Query */

const pageSize = 500;
/** The API ends a page after this much text. */
const maxPageText = 1 << 20;
/** How many requests one step of a search makes while it finds nothing. */
const searchRequests = 5;

/** @type {[string, string][]} */
const levels = [["", "Any level"], ["info", "Info and up"], ["warning", "Warning and up"], ["error", "Error"]];

/**
 * @param {import("../lib/records.js").Records} records
 * @param {import("../lib/address.js").Filters} filters
 */
export function logsCard({ path, segments, signal }, filters) {
  const follow = h("input", { type: "checkbox", checked: true });
  const [startMark, earlierButton] = [h("span"), h("button", { class: "small" }, "Load earlier")];
  const view = new LogView(h("div", { class: "log-start" }, startMark, earlierButton), (id) => linesAddress(segments, id));
  const [state, latestButton] = [h("div", { class: "hint" }), h("button", { class: "small end" }, "Go to the latest")];
  const [trouble, noEarlier] = [new RecordsTrouble("The log is not up to date"), new Trouble("The earlier lines were not loaded")];

  /** @type {Query} The filters as the API takes them. "Last hour" is worked out once, as a cursor needs the same filters again. */
  let query = {};
  /** @type {Query | undefined} What asks for the lines before those shown. There is none at the log's beginning. */
  let earlier;
  /** @type {string | undefined} The cursor of the lines after those shown. There is none until the end of the log has been read. */
  let newer;
  /** @type {string | undefined} */
  let searchedTo;
  /** In microseconds, the latest time of a line that has gone from the start of the view. */
  let droppedUpTo = 0;
  /** The newest lines have made room for earlier ones, so `newer` would leave a gap. */
  let endDropped = false;
  /** The last reading was large, so more lines are likely waiting. */
  let behind = false;
  /** Ends when the view starts afresh, so that no reply to an earlier query is added to it. */
  let reading = new AbortController();

  /**
   * Reads a page of lines. A search reads only so much in one request, so this goes on for a while if it finds nothing.
   * @param {Query} from
   * @param {AbortSignal} signal
   * @returns {Promise<Logs>}
   */
  async function readBack(from, signal) {
    /** @type {(more?: Query) => Promise<Logs>} */
    const read = (more) => request("GET", `${path}/logs${queryOf({ ...query, ...from, ...more, tail: pageSize })}`, { signal });
    const first = await read();
    let last = first;
    for (let requests = 1; last.lines.length === 0 && last.earlier && requests < searchRequests; requests++) last = await read({ cursor: last.earlier });
    return { ...last, newer: first.newer };
  }

  /** Following waits while the reader is further up in a full view, since new lines would push out what they read. */
  const isHeld = () => endDropped || (view.count >= maxLines && !view.atEnd);

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<{logs: Logs, fresh: boolean} | null>} Fresh lines replace those shown, and others are added to them.
   */
  async function load(signal) {
    if (newer) {
      if (!follow.checked || isHeld()) return null;
      /** @type {Logs} */
      const logs = await request("GET", `${path}/logs${queryOf({ ...query, cursor: newer, tail: maxLines })}`, { signal });
      // After a long pause or in a flood, reading through every page would only keep the reader from the latest lines.
      const isFull = logs.lines.length >= maxLines || logs.lines.reduce((sum, { text }) => sum + text.length, 0) >= maxPageText;
      if (!isFull || !view.atEnd) return { logs, fresh: false };
    }
    return { logs: await readBack({}, signal), fresh: true };
  }

  /** @param {Awaited<ReturnType<typeof load>>} loaded */
  function show(loaded) {
    behind = false;
    if (!loaded) return;
    const { logs, fresh } = loaded;
    const toEnd = fresh || view.atEnd;
    if (fresh) {
      startAfresh();
      earlier = logs.earlier ? { cursor: logs.earlier } : undefined;
      searchedTo = logs.searched_to;
    } else if (!follow.checked || endDropped) {
      return;
    } else if (!toEnd && view.count + logs.lines.length > maxLines) {
      // The cursor stays, so these lines come again when the reader is back at the end.
      view.append(logs.lines.slice(0, maxLines - view.count));
      return describe();
    }
    newer = logs.newer;
    behind = logs.lines.length >= pageSize;
    view.element.hidden = false;
    noteDropped(view.append(logs.lines));
    describe();
    if (toEnd) view.scrollToEnd();
    describeEnd();
  }

  function startAfresh() {
    reading.abort();
    reading = new AbortController();
    view.clear();
    newer = undefined;
    droppedUpTo = 0;
    endDropped = false;
    noEarlier.report(null);
  }

  /**
   * Once lines have gone from the start of the view, the cursor before them would leave a gap, so a time takes its place.
   * Two pods' lines can arrive out of order, so that time may bring some shown lines again, which the view leaves out.
   * @param {import("../lib/types.js").LogLine[]} lines
   */
  function noteDropped(lines) {
    if (lines.length === 0) return;
    reading.abort();
    reading = new AbortController();
    droppedUpTo = Math.max(droppedUpTo, ...lines.map(({ time }) => toMicroseconds(time)));
    earlier = { before: fromMicroseconds(droppedUpTo + 1) };
    searchedTo = undefined;
  }

  async function loadEarlier() {
    const [from, current] = [earlier, AbortSignal.any([signal, reading.signal])];
    if (!from) return;
    const logs = await readBack(from, current).catch((error) => (current.aborted ? null : Promise.reject(error)));
    if (!logs) return;
    earlier = logs.earlier ? { ...from, cursor: logs.earlier } : undefined;
    searchedTo = logs.searched_to;
    // The button is about to leave the screen.
    if (document.activeElement === earlierButton && (logs.lines.length > 0 || !earlier)) view.element.focus({ preventScroll: true });
    view.keepPlace(() => {
      if (view.prepend(logs.lines)) endDropped = true;
      describe();
    });
  }

  function describe() {
    const filtered = Object.values(query).some(Boolean);
    earlierButton.hidden = !earlier;
    if (earlier && searchedTo) fill(startMark, `Searched back to ${localTime(searchedTo)}.${view.count === 0 ? " No line matches so far." : ""}`);
    else if (earlier) fill(startMark, "There are earlier lines.");
    else if (view.count > 0) fill(startMark, filtered ? "No earlier line matches." : "The log begins here. No earlier line is kept.");
    else fill(startMark, filtered ? "No line matches. A new one takes a moment to arrive." : "Nothing yet. Run the function, and what it prints appears here.");
    describeEnd();
  }

  function describeEnd() {
    if (!newer) return;
    const following = isHeld() ? "The view is full, so later lines are not shown." : follow.checked ? "New lines appear as they arrive." : "Paused.";
    fill(state, `${counted(view.count, "line")}. ${following}`);
    latestButton.classList.toggle("unneeded", view.atEnd && !endDropped);
  }

  function readFilters() {
    const { search, level, invocation } = filters.values;
    const { from, to } = boundsOfRange(filters.values);
    query = { search, level, invocation, after: from, before: to };
    startAfresh();
    view.element.hidden = true;
    latestButton.classList.add("unneeded");
    fill(state, waiting("Loading the log…"));
  }

  function reload() {
    readFilters();
    refresh();
  }

  /** @param {unknown} error */
  function report(error) {
    trouble.report(error);
    if (error) state.querySelector(".waiting")?.remove();
  }

  const fields = new FilterFields(filters, reload);
  const element = card("Logs",
    filterBar(fields.text("search", "Search", "Text in a line"), fields.choice("level", "Level", levels), ...fields.timeRange(), fields.text("invocation", "Invocation", "Its ID")),
    trouble.element, noEarlier.element, view.element,
    h("div", { class: "actions" }, h("label", { class: "check" }, follow, "Follow"), state, latestButton));
  readFilters();
  const refresh = poll({ signal, within: element, pause: () => (behind ? 100 : 1000), load, show, report });

  follow.onchange = () => {
    describeEnd();
    refresh();
  };
  earlierButton.onclick = () => perform(earlierButton, "Loading…", noEarlier, loadEarlier);
  latestButton.onclick = () => {
    follow.focus();
    if (endDropped) reload();
    else view.scrollToEnd();
  };
  view.element.onscroll = describeEnd;
  return element;
}
