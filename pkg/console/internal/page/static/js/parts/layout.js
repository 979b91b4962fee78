// Cards, tables and blocks of text.

import { fill, h } from "../lib/dom.js";

/** @typedef {import("../lib/dom.js").Child} Child */

/**
 * @param {string} title
 * @param {...Child} children
 */
export function card(title, ...children) {
  return h("section", { class: "card stack", "aria-label": title }, h("h2", { tabindex: -1 }, title), ...children);
}

/**
 * @param {string} title
 * @param {...Child} beside
 */
export function heading(title, ...beside) {
  return h("div", { class: "heading" }, h("h1", { tabindex: -1 }, title), ...beside);
}

/**
 * It can be scrolled by keyboard.
 * @param {string} label
 * @param {...Child} text
 */
export function output(label, ...text) {
  return h("pre", { class: "output", tabindex: 0, role: "group", "aria-label": label }, ...text);
}

/** @param {[term: string, value: Child][]} pairs */
export function facts(pairs) {
  return h("dl", { class: "facts" }, ...pairs.map(([term, value]) => h("div", {}, h("dt", {}, term), h("dd", {}, value))));
}

/**
 * On a narrow screen each row becomes a block, in which each cell names its column.
 * @param {string} label
 * @param {string[]} columns A row's cells beyond them are left out, such as the actions of a table that is read-only.
 */
export function table(label, columns) {
  const body = h("tbody");
  return {
    element: h("table", { "aria-label": label }, h("thead", {}, h("tr", {}, ...columns.map((title) => h("th", { scope: "col" }, title)))), body),
    /** @param {Child[][]} rows */
    show: (rows) => fill(body, ...rows.map((cells) => h("tr", {}, ...cells.slice(0, columns.length).map((cell, i) => h("td", { "data-column": columns[i] }, cell))))),
  };
}

/**
 * A part of a long form. On a wide screen its title stands beside its fields.
 * @param {string} title
 * @param {string} purpose
 * @param {...Child} fields
 */
export function group(title, purpose, ...fields) {
  return h("div", { class: "group" }, h("div", {}, h("h2", {}, title), h("p", { class: "hint" }, purpose)), h("div", { class: "stack" }, ...fields));
}
