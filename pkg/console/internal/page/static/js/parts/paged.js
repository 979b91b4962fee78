// A table of records, which the API gives a page at a time.

import { queryOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { RecordsTrouble, waiting } from "./feedback.js";
import { table } from "./layout.js";

/**
 * @template {{next?: string}} Page
 * @param {object} how
 * @param {AbortSignal} how.signal
 * @param {string} how.label
 * @param {string[]} how.columns
 * @param {string} how.path
 * @param {() => Record<string, string | undefined>} how.query
 * @param {(page: Page) => import("../lib/dom.js").Child[][]} how.rowsOf
 * @param {string} how.none What to say in place of an empty table.
 * @param {number} [how.pause] Between readings, in milliseconds.
 * @returns {{element: HTMLElement, restart: () => void}} `restart` goes to the first page, for when the query has changed.
 */
export function pagedTable({ signal, label, columns, path, query, rowsOf, none, pause = 3000 }) {
  const list = table(label, columns);
  const trouble = new RecordsTrouble("The list is not up to date");
  const position = h("div", { class: "muted", role: "status" });
  const [previous, next] = [h("button", { class: "end" }, "Previous"), h("button", {}, "Next")];
  const element = h("div", { class: "stack records" }, trouble.element, list.element, h("div", { class: "actions" }, position, previous, next));
  /** @type {string[]} The cursors that led from the first page to this one. */
  let cursors = [];
  /** @type {string | undefined} */
  let nextCursor;

  /** @param {string[]} to */
  function turn(to) {
    cursors = to;
    nextCursor = undefined;
    fill(position, waiting("Loading…", false));
    refresh();
  }
  previous.onclick = () => cursors.length > 0 && turn(cursors.slice(0, -1));
  next.onclick = () => nextCursor && turn([...cursors, nextCursor]);

  /** @param {Page} page */
  function show(page) {
    const rows = rowsOf(page);
    nextCursor = page.next;
    list.show(rows);
    list.element.hidden = rows.length === 0;
    previous.hidden = next.hidden = cursors.length === 0 && !nextCursor;
    previous.classList.toggle("spent", cursors.length === 0);
    next.classList.toggle("spent", !nextCursor);
    fill(position, rows.length === 0 ? none : !next.hidden && `Page ${cursors.length + 1}`);
  }

  /** @param {unknown} error */
  function report(error) {
    trouble.report(error);
    if (error) position.querySelector(".waiting")?.remove();
  }

  list.element.hidden = previous.hidden = next.hidden = true;
  fill(position, waiting("Loading…", false));
  const refresh = poll({
    signal, within: element, pause: () => pause, show, report,
    load: (signal) => request("GET", path + queryOf({ ...query(), cursor: cursors.at(-1) }), { signal }),
  });
  return {
    element,
    restart() {
      // If the next reading fails, the rows of another query must not pass for this one's.
      list.element.hidden = true;
      turn([]);
    },
  };
}
