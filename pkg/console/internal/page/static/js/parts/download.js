// Saves a file of the API's. A plain link could not carry the token, so the page reads the file first.

import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { perform } from "./feedback.js";

/**
 * @param {Blob} content
 * @param {string} name
 */
export function saveFile(content, name) {
  const href = URL.createObjectURL(content);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/**
 * @param {import("./feedback.js").Trouble} trouble
 * @param {() => {path: string, name: string}} file Is asked when the button is pressed.
 */
export function csvButton(trouble, file) {
  const button = h("button", { type: "button", class: "end" }, "Download CSV");
  button.onclick = () => perform(button, "Downloading…", trouble, async () => {
    const { path, name } = file();
    saveFile(await request("GET", path, { blob: true }), name);
  });
  return button;
}
