// The page's address, as in ?tenant=shop#/functions/hello/logs?level=error. It holds the tenant, the screen and its
// filters, so that a link leads to all three. The tenant is in the query, which every link to "#/…" inherits.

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

/** @returns {string | undefined} What no namespace can have in its name is masked, since it goes into a header and the scope. */
export function tenantInAddress() {
  return new URLSearchParams(location.search).get("tenant")?.replace(/[^a-z0-9-]/g, "_").slice(0, 63) || undefined;
}

/**
 * Rewrites the address, without adding a step to the browser's history.
 * @param {string | undefined} tenant
 */
export function nameTenant(tenant) {
  const query = queryOf({ tenant });
  if (query !== location.search) history.replaceState(null, "", location.pathname + query + location.hash);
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
