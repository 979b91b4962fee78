// Rows of variables, each a name and a value.

import { h } from "../lib/dom.js";
import { input, variableRule } from "./forms.js";

/** It emits "input". */
export function variablesEditor() {
  const rows = h("div", { class: "variables" });
  const add = h("button", { type: "button", class: "small", onclick: () => rows.appendChild(rowOf(["", ""])).querySelector("input")?.focus() }, "Add variable");
  const element = h("fieldset", { class: "field" }, h("legend", {}, "Variables"), rows,
    h("div", { class: "actions" }, add, h("span", { class: "hint" }, "For what is not confidential. Each release keeps its own.")));

  /** @param {[string, string]} variable */
  function rowOf([name, value]) {
    const remove = () => {
      row.remove();
      add.focus();
      element.dispatchEvent(new Event("input", { bubbles: true }));
    };
    /** @type {HTMLElement} */
    const row = h("div", { role: "group", "aria-label": name || "New variable" },
      input({ ...variableRule, "aria-label": "Variable", placeholder: "NAME", value: name }),
      // An input would drop a value's line breaks.
      h("textarea", { "aria-label": "Value", placeholder: "value", rows: 1, spellcheck: "false" }, value),
      h("button", { type: "button", class: "small", onclick: remove }, "Remove"));
    return row;
  }

  return {
    element,
    /** @param {[string, string][]} variables */
    show: (variables) => rows.replaceChildren(...variables.map(rowOf)),
    /** @returns {[string, string][]} */
    values: () => [...rows.children].map((row) => [row.querySelector("input")?.value.trim() ?? "", row.querySelector("textarea")?.value ?? ""]),
  };
}
