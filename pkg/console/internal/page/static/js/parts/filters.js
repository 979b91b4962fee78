// Fields whose values are kept in the page's address.

import { h } from "../lib/dom.js";
import { recentMonths, recentPeriods, startOf } from "../lib/periods.js";
import { field, input } from "./forms.js";

/** @typedef {import("../lib/dom.js").Child} Child */

const typingPause = 250;
const monthsOffered = 24;

export class FilterFields {
  #filters;
  #changed;

  /**
   * @param {import("../lib/address.js").Filters} filters
   * @param {() => unknown} changed
   */
  constructor(filters, changed) {
    this.#filters = filters;
    this.#changed = changed;
  }

  /**
   * @param {HTMLElement} control
   * @param {import("../lib/address.js").FilterValues} changes
   */
  #apply(control, changes) {
    // After a pause in typing the user may be elsewhere, and the address is no longer this place's to write.
    if (control.checkVisibility()) this.#filters.update(changes);
    else Object.assign(this.#filters.values, changes);
    this.#changed();
  }

  /**
   * @param {string} name
   * @param {string} label
   * @param {string} [placeholder]
   */
  text(name, label, placeholder) {
    const control = input({ type: "search", maxlength: 256, placeholder, value: this.#filters.values[name] });
    let typing = 0;
    control.oninput = () => {
      clearTimeout(typing);
      typing = setTimeout(() => this.#apply(control, { [name]: control.value.trim() }), typingPause);
    };
    return field(label, control);
  }

  /**
   * A value in the address that is not among the options gives way to the first.
   * @param {string} name
   * @param {string} label
   * @param {[value: string, label: string][]} options
   */
  choice(name, label, options) {
    const { values } = this.#filters;
    if (!options.some(([value]) => value === values[name])) values[name] = options[0][0];
    const control = h("select", {}, ...options.map(([value, title]) => h("option", { value, selected: value === values[name] }, title)));
    control.oninput = () => this.#apply(control, { [name]: control.value });
    return field(label, control);
  }

  /**
   * @param {string} name
   * @param {string} label
   */
  flag(name, label) {
    const control = h("input", { type: "checkbox", checked: this.#filters.values[name] === "true" });
    control.oninput = () => this.#apply(control, { [name]: control.checked ? "true" : "" });
    return h("label", { class: "check" }, control, label);
  }

  month() {
    const title = (/** @type {string} */ month) => new Date(month).toLocaleDateString(undefined, { month: "long", year: "numeric", timeZone: "UTC" });
    return this.choice("month", "Month", recentMonths(monthsOffered).map((month) => [month, title(month)]));
  }

  /** A recent period, or two times. `boundsOfRange` reads the choice. */
  timeRange() {
    const recent = Object.entries(recentPeriods).map(([name, { title }]) => /** @type {[string, string]} */ ([name, title]));
    const range = this.choice("range", "Time", [["", "Any time"], ...recent, ["custom", "From and to"]]);
    const ends = [this.#time("from", "From"), this.#time("to", "To")];
    const showEnds = () => ends.forEach((end) => (end.hidden = this.#filters.values.range !== "custom"));
    range.addEventListener("input", showEnds);
    showEnds();
    return [range, ...ends];
  }

  /**
   * The field is in the browser's time zone, and the address in UTC, so a link means the same time to everyone.
   * @param {string} name
   * @param {string} label
   */
  #time(name, label) {
    const time = new Date(this.#filters.values[name]);
    const valid = !Number.isNaN(time.getTime());
    if (!valid) delete this.#filters.values[name];
    const value = valid && new Date(time.getTime() - time.getTimezoneOffset() * 60_000).toISOString().slice(0, 16);
    const control = h("input", { type: "datetime-local", max: "9999-01-01T00:00", value });
    control.oninput = () => this.#apply(control, { [name]: control.value && new Date(control.value).toISOString() });
    return field(label, control);
  }
}

/**
 * @param {import("../lib/address.js").FilterValues} values Those of `timeRange`.
 * @returns {{from?: string, to?: string}}
 */
export function boundsOfRange({ range, from, to }) {
  return range === "custom" ? { from, to } : { from: startOf(range) };
}

/** @param {...Child} fields */
export function filterBar(...fields) {
  return h("div", { class: "filter-bar", role: "search" }, ...fields);
}
