// The page's address, as in #/functions/hello/logs?level=error. It holds the screen and its filters, so that a link leads to both.

import { pathOf, queryOf } from "./api.js";

/** @typedef {Record<string, string>} FilterValues An empty filter is left out. */

/** @returns {{segments: string[], filters: FilterValues}} */
export function readAddress() {
  const [path, ...query] = location.hash.split("?");
  return { segments: path.split("/").slice(1), filters: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

/**
 * @param {string[]} segments
 * @param {FilterValues} [filters]
 */
export function addressOf(segments, filters = {}) {
  return `#/${pathOf(...segments)}${queryOf(filters)}`;
}

/** The filters of one screen or tab. They begin as the address has them, if it names that place. */
export class Filters {
  #segments;
  /** @type {FilterValues} */
  values;

  /** @param {string[]} segments */
  constructor(segments) {
    const current = readAddress();
    this.#segments = segments;
    this.values = current.segments.join("/") === pathOf(...segments) ? current.filters : {};
  }

  /**
   * Also rewrites the address, without adding a step to the browser's history.
   * @param {FilterValues} [changes]
   */
  update(changes) {
    this.values = { ...this.values, ...changes };
    history.replaceState(null, "", addressOf(this.#segments, this.values));
  }
}
