// The lines of a log in a box that scrolls. It holds a bounded number, and keeps the reader's place when lines are added.

import { h } from "../lib/dom.js";
import { shortTime } from "../lib/format.js";

/** @typedef {import("../lib/types.js").LogLine} LogLine */

export const maxLines = 2000;

export class LogView {
  #list = h("div", { role: "log", "aria-label": "Log" });
  /** @type {{line: LogLine, row: HTMLElement}[]} Oldest first. */
  #shown = [];
  #addressOf;
  /** Where the reader last scrolled to. A box that is hidden, or has just changed its size, cannot tell. */
  #wasAtEnd = true;

  /**
   * @param {HTMLElement} start It stands before the first line, and says whether there are earlier ones.
   * @param {(invocation: string) => string} addressOf
   */
  constructor(start, addressOf) {
    this.#addressOf = addressOf;
    this.element = h("div", { class: "output log", role: "group", tabindex: 0, "aria-label": "Lines" }, start, this.#list);
    this.element.addEventListener("scroll", () => (this.#wasAtEnd = this.atEnd));
    new ResizeObserver(() => this.#wasAtEnd && this.scrollToEnd()).observe(this.element);
  }

  get count() {
    return this.#shown.length;
  }

  get atEnd() {
    const { scrollTop, clientHeight, scrollHeight } = this.element;
    return clientHeight === 0 ? this.#wasAtEnd : scrollTop + clientHeight >= scrollHeight - 8;
  }

  scrollToEnd() {
    this.#wasAtEnd = true;
    this.element.scrollTop = this.element.scrollHeight;
  }

  clear() {
    this.#shown = [];
    this.#list.replaceChildren();
  }

  /**
   * @param {LogLine[]} lines
   * @returns {LogLine[]} Those that had to go from the start.
   */
  append(lines) {
    const added = this.#rowsOf(lines);
    this.#shown.push(...added);
    this.#list.append(...added.map(({ row }) => row));
    const dropped = this.#shown.splice(0, Math.max(0, this.count - maxLines));
    dropped.forEach(({ row }) => row.remove());
    return dropped.map(({ line }) => line);
  }

  /**
   * @param {LogLine[]} lines
   * @returns {boolean} Whether the newest lines had to go.
   */
  prepend(lines) {
    const added = this.#rowsOf(lines);
    this.#shown.unshift(...added);
    this.#list.prepend(...added.map(({ row }) => row));
    const dropped = this.#shown.splice(maxLines);
    dropped.forEach(({ row }) => row.remove());
    return dropped.length > 0;
  }

  /**
   * Makes a change above the lines that are shown, and leaves those where they are on the screen.
   * @param {() => void} change
   */
  keepPlace(change) {
    const anchor = this.#shown[0]?.row;
    const before = anchor?.getBoundingClientRect().top;
    change();
    if (anchor?.isConnected) this.element.scrollTop += anchor.getBoundingClientRect().top - before;
    this.#wasAtEnd = this.atEnd;
  }

  /** @param {LogLine[]} lines Those that are shown already are left out. */
  #rowsOf(lines) {
    const known = new Set(this.#shown.map(({ line }) => line.id));
    return lines.filter(({ id }) => !known.has(id)).map((line) => ({ line, row: this.#rowOf(line) }));
  }

  /** @param {LogLine} line */
  #rowOf({ time, pod, text, level, invocation, source }) {
    const tag = source === "platform" ? "platform" : level !== "info" && level;
    // A runtime puts the ID before each line of a call. Here it has a column of its own.
    const prefix = `[${invocation}] `;
    const message = invocation && text.startsWith(prefix) ? text.slice(prefix.length) : text;
    return h("div", { class: source === "platform" ? "line platform" : "line", "data-level": level },
      h("time", { datetime: time }, shortTime(time)),
      h("span", { class: "muted", title: pod }, pod.slice(-5)),
      // Thousands of stops would make the Tab key useless. The Invocations tab has the same links.
      invocation ? h("a", { href: this.#addressOf(invocation), title: `Only the lines of ${invocation}`, tabindex: -1 }, invocation.slice(0, 8)) : h("span"),
      h("span", {}, tag && h("b", {}, tag), tag && " ", message));
  }
}
