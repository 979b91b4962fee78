// Tabs, which the arrow keys choose between.

import { Filters } from "../lib/address.js";
import { h, uniqueId } from "../lib/dom.js";
import { capitalized } from "../lib/format.js";

/** @typedef {Record<string, (filters: Filters) => Node>} Contents Each is made when it is first chosen, and then kept. */

/**
 * The address names the chosen tab, and has its filters.
 * @param {string[]} segments The screen's path in the address.
 * @param {string | undefined} first
 * @param {Contents} contents
 */
export function tabs(segments, first, contents) {
  const [names, id] = [Object.keys(contents), uniqueId()];
  const filters = names.map((name) => new Filters([...segments, name]));
  const buttons = names.map((name, i) =>
    h("button", { role: "tab", id: `${id}-${name}`, "aria-controls": `${id}-${name}-panel`, onclick: () => choose(i) }, capitalized(name)));
  const panels = names.map((name) => h("div", { role: "tabpanel", id: `${id}-${name}-panel`, "aria-labelledby": `${id}-${name}` }));
  let current = 0;

  /** @param {number} index */
  function choose(index) {
    current = index;
    buttons.forEach((button, i) => ([button.ariaSelected, button.tabIndex, panels[i].hidden] = [String(i === index), i === index ? 0 : -1, i !== index]));
    if (!panels[index].firstChild) panels[index].append(contents[names[index]](filters[index]));
    filters[index].update();
  }

  const list = h("div", { role: "tablist" }, ...buttons);
  list.onkeydown = (event) => {
    const next = { ArrowLeft: current - 1, ArrowRight: current + 1, Home: 0, End: -1 }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    choose((next + names.length) % names.length);
    buttons[current].focus();
  };
  choose(Math.max(0, names.indexOf(first ?? "")));
  return h("div", { class: "stack" }, list, ...panels);
}
