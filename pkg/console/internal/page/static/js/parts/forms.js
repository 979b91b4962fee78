// The fields of forms.

import { fill, h, uniqueId } from "../lib/dom.js";

/** @typedef {import("../lib/dom.js").Child} Child */

export const nameRule = { required: true, pattern: String.raw`[a-z0-9]([\-a-z0-9]*[a-z0-9])?`, title: "Lower-case letters, digits and inner hyphens." };
export const variableRule = { pattern: "[A-Za-z_][A-Za-z0-9_]*", title: "Letters, digits and underscores, with no digit first." };
export const timeoutRule = { type: "number", min: 1, max: 3600, required: true };
export const methods = ["GET", "POST", "PUT", "PATCH", "DELETE"];

/**
 * Spaces around the text, as come with a paste, are dropped.
 * @param {import("../lib/dom.js").Attributes} [attributes]
 */
export function input(attributes) {
  const element = h("input", { autocomplete: "off", autocapitalize: "none", spellcheck: "false", ...attributes });
  element.addEventListener("change", () => (element.value = element.value.trim()));
  return element;
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 * @param {string} [hint]
 */
export function field(label, control, hint) {
  control.id = uniqueId();
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return h("div", { class: "field" },
    h("label", { for: control.id }, label), control, hint && h("p", { class: "hint", id: `${control.id}-hint` }, hint));
}

/** @param {string[]} options */
export function select(options) {
  return h("select", {}, ...options.map((option) => h("option", {}, option)));
}

/**
 * @param {"radio" | "checkbox"} type
 * @param {string} legend
 * @param {[value: string, label: Child][]} options
 * @param {string[]} chosen
 */
export function choices(type, legend, options, chosen) {
  const name = uniqueId();
  const inputs = options.map(([value]) => h("input", { type, name, value, checked: chosen.includes(value) }));
  return {
    element: h("fieldset", { class: "choices" },
      h("legend", {}, legend), ...options.map(([, label], i) => h("label", {}, inputs[i], label))),
    values: () => inputs.filter((one) => one.checked).map((one) => one.value),
    choose: (/** @type {string[]} */ values) => inputs.forEach((one) => (one.checked = values.includes(one.value))),
  };
}

/**
 * @param {() => unknown} submit
 * @param {...Child} children
 */
export function form(submit, ...children) {
  const element = h("form", { class: "stack" }, ...children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    submit();
  });
  // A browser cannot point at a field that is folded away.
  element.addEventListener("invalid", ({ target }) => target instanceof Element && target.closest("details")?.setAttribute("open", ""), true);
  return element;
}

/**
 * Gives a list new options. What the user has chosen stays chosen while it is among them.
 * @param {HTMLSelectElement} list
 * @param {[value: string, label: string][]} options
 * @param {string} preferred The choice until then.
 */
export function offerOptions(list, options, preferred) {
  list.oninput ??= () => (list.dataset.chosen = list.value);
  fill(list, ...options.map(([value, label]) => h("option", { value }, label)));
  const values = options.map(([value]) => value);
  const value = [list.dataset.chosen ?? "", preferred].find((one) => values.includes(one)) ?? values[0];
  if (list.value !== value) list.value = value;
}
