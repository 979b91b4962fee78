// Copies text to the clipboard.

import { h } from "../lib/dom.js";
import { notify } from "./feedback.js";

/**
 * @param {Element} element It shows the text.
 * @param {string} noun What the text is.
 * @param {(outcome: string) => void} [tell]
 */
export async function copyText(element, noun, tell = notify) {
  try {
    await navigator.clipboard.writeText(element.textContent ?? "");
    tell(`Copied the ${noun}.`);
  } catch {
    // A page that came over plain HTTP has no clipboard.
    getSelection()?.selectAllChildren(element);
    tell(`The ${noun} is selected. Press Ctrl+C or ⌘C to copy it.`);
  }
}

/** @param {import("../lib/types.js").Summary} fn */
export function copyableURL({ name, route, url }) {
  if (!route) return "None";
  const parts = (url.startsWith("/") ? location.origin + url : url).split(/(?<=[^/:])(?=\/)/);
  // A long one breaks between its parts.
  const text = h("code", {}, ...parts.flatMap((part) => [part, h("wbr")]));
  return h("span", { class: "url" }, text,
    h("button", { class: "small", "aria-label": `Copy the URL of ${name}`, "data-key": `copy ${name}`, onclick: () => copyText(text, "URL") }, "Copy"));
}
