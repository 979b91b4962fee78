// The fields of forms.

import { h, uniqueId } from "../lib/dom.js";

/** @typedef {import("../lib/dom.js").Child} Child */

export const nameRule = { required: true, pattern: String.raw`[a-z0-9]([\-a-z0-9]*[a-z0-9])?`, title: "Lower-case letters, digits and inner hyphens." };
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
