// Shows how two sets of files differ, line by line. jsdiff finds the lines.

import { h } from "../lib/dom.js";
import { counted, size } from "../lib/format.js";

/** @typedef {import("../lib/releases.js").Files} Files */
/** @typedef {import("../lib/releases.js").Binary} Binary */

// The search takes the square of this in time, during which the page stands still.
const maxChangedLines = 1500;

/**
 * @param {Files} before
 * @param {Files} after
 * @returns {HTMLElement[]} One for each file that differs.
 */
export function differences(before, after) {
  return [...new Set([...before.keys(), ...after.keys()])].filter((name) => before.get(name) !== after.get(name)).map((name) => {
    const change = !before.has(name) ? "Added" : after.has(name) ? "Changed" : "Removed";
    return h("div", { class: "diff", role: "group", "aria-label": name },
      h("p", { class: "diff-name" }, h("code", {}, name), h("span", { class: "muted" }, change)),
      linesOf(before.get(name) ?? "", after.get(name) ?? ""));
  });
}

/**
 * Compares two lists of settings, whose lines need no numbers.
 * @param {string} title
 * @param {string} before
 * @param {string} after
 */
export function settingDifferences(title, before, after) {
  const elements = differences(new Map([[title, before]]), new Map([[title, after]]));
  elements[0]?.classList.add("unnumbered");
  return elements;
}

/**
 * @param {string | Binary} before
 * @param {string | Binary} after
 */
function linesOf(before, after) {
  const note = (/** @type {string} */ text) => h("p", { class: "hint" }, text);
  if (typeof after !== "string") return note(`It has ${size(after.size)}, and is not text.`);
  if (typeof before !== "string") return note(`It had ${size(before.size)}, and was not text.`);
  if (!("Diff" in window)) return note("The library that compares lines did not load. Reload the page; if it lasts, tell your operator.");
  const [old, next] = [before.split("\n"), after.split("\n")];
  const changed = Math.max(Math.abs(old.length - next.length), missingFrom(old, next) + missingFrom(next, old));
  if (changed > maxChangedLines) return note(`About ${counted(changed, "line")} differ, which is too many to show.`);
  const { hunks } = Diff.structuredPatch("", "", before, after, "", "", { context: 3 });
  return hunks.length > 0 ? h("div", {}, ...hunks.map(hunkOf)) : note("It is empty.");
}

/**
 * @param {string[]} lines
 * @param {string[]} others
 */
function missingFrom(lines, others) {
  const known = new Set(lines);
  return others.filter((line) => !known.has(line)).length;
}

/** @param {Diff.Hunk} hunk */
function hunkOf({ oldStart, newStart, lines }) {
  let [old, next] = [oldStart, newStart];
  return h("div", { class: "hunk" }, ...lines.map((line) => {
    const [sign, text] = [line[0], line.slice(1)];
    const tag = sign === "+" ? "ins" : sign === "-" ? "del" : "div";
    // A backslash begins a remark on the line before.
    const numbers = sign === "\\" ? ["", ""] : [sign === "+" ? "" : String(old++), sign === "-" ? "" : String(next++)];
    return h(tag, { class: sign === "\\" ? "muted" : null },
      ...numbers.map((number) => h("span", { class: "line-number", "data-number": number })), h("span", { class: "sign" }, sign), h("span", {}, text));
  }));
}
