// Sets a secret, and chooses those of a function.

import { keepTyped, resumeDialog } from "../drafts/dialog.js";
import { pathOf, request, write } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { cancelButton, openDialog } from "./dialogs.js";
import { notify, perform, Trouble } from "./feedback.js";
import { choices, field, form, input, variableRule } from "./forms.js";

/** @typedef {import("../lib/types.js").Secret} Secret */

/**
 * @param {string} name
 * @returns {Promise<Secret | undefined>}
 */
export async function findSecret(name) {
  return (await request("GET", "secrets")).find((/** @type {Secret} */ secret) => secret.name === name);
}

/**
 * @param {Secret | undefined} secret The one whose value to replace, if any.
 * @param {(name: string) => void} saved
 */
export function openSecretForm(secret, saved) {
  const name = input({ ...variableRule, required: true, placeholder: "API_TOKEN", value: secret?.name });
  const value = h("textarea", { required: true, rows: 3, spellcheck: "false", autocomplete: "off", autocapitalize: "none" });
  const trouble = new Trouble("The secret was not saved");
  const button = h("button", { class: "primary" }, "Save");

  const save = () => perform(button, "Saving…", trouble, async () => {
    // The value that it would replace cannot be read back.
    if (!secret && (await findSecret(name.value))) throw new Error(`you already have a secret ${name.value}. Choose another name, or replace its value under Secrets.`);
    // No value can be read, so the only way to be sure after a lost reply is to write it again.
    const [path, body] = [pathOf("secrets", name.value), { value: value.value }];
    await write("PUT", path, { body }, () => request("PUT", path, { body }).then(() => true));
    dialog.close();
    notify(`Saved ${name.value}.`);
    saved(name.value);
  });
  const dialog = openDialog(secret ? `Replace ${secret.name}` : "Add secret", form(save,
    !secret && field("Name", name, "A function that uses the secret gets a variable of this name."),
    field("Value", value, `Once it is saved, nobody can read it here.${secret?.used_by.length ? ` It reaches ${secret.used_by.join(", ")} within seconds.` : ""}`),
    trouble.element,
    h("div", { class: "actions" }, cancelButton(), button)));
  keepTyped(dialog, secret, [name, value]);
}

/**
 * A checkbox for each of the tenant's secrets. It emits "input".
 * @param {AbortSignal} signal
 */
export function secretsPicker(signal) {
  /** @type {string[]} */
  let known = [];
  let boxes = choices("checkbox", "Secrets", [], []);
  const [place, trouble] = [h("div"), new Trouble("Your secrets cannot be listed")];
  const add = h("button", { type: "button", class: "small", onclick: () => openSecretForm(undefined, attach) }, "Add secret");
  const element = h("div", { class: "field" }, place, trouble.element, h("div", { class: "actions" }, add,
    h("span", { class: "hint" }, "Each one that you tick becomes a variable. Its value is never shown.")));

  /** @param {string[]} chosen */
  function choose(chosen) {
    known = [...new Set([...known, ...chosen])].sort();
    boxes = choices("checkbox", "Secrets", known.map((name) => [name, h("code", {}, name)]), chosen);
    place.replaceChildren(boxes.element);
  }

  /** @param {string} name */
  function attach(name) {
    choose([...boxes.values(), name]);
    element.dispatchEvent(new Event("input", { bubbles: true }));
  }

  request("GET", "secrets", { signal }).then((/** @type {Secret[]} */ secrets) => {
    known.push(...secrets.map(({ name }) => name));
    choose(boxes.values());
  }, (error) => signal.aborted || trouble.report(error));
  resumeDialog(() => openSecretForm(undefined, attach));
  return { element, choose, values: () => boxes.values() };
}
