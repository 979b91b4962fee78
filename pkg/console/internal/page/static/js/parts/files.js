// The editor with a list of a function's files, which can be added, renamed and deleted.

import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { languageOfFile } from "../lib/languages.js";
import { ask, cancelButton, openDialog } from "./dialogs.js";
import { Editor } from "./editor.js";
import { field, form, input } from "./forms.js";

/**
 * @param {import("../drafts/source.js").Source} source
 * @param {{lone: boolean, readOnly: boolean, submit: () => void, signal: AbortSignal}} how With `lone`, there is one file and no list.
 */
export function filesEditor(source, { lone, readOnly, submit, signal }) {
  let current = "";
  const editor = new Editor({ readOnly, submit, changed: (text) => source.write({ [current]: text }) });
  const list = h("ul", { class: "file-list", "aria-label": "Files" });
  const [title, binary] = [h("code"), h("p", { class: "placeholder" })];
  const action = (/** @type {string} */ label, /** @type {() => void} */ onclick) => h("button", { type: "button", class: "small", onclick }, label);
  const add = action("Add file", () => askName("Add file", "", (name) => open(name, { [name]: "" })));
  const rename = action("Rename", () => askName(`Rename ${current}`, current, (name) => open(name, { [current]: null, [name]: String(source.files?.get(current)) })));
  const remove = action("Delete file", async () => {
    if (!(await ask({ title: `Delete ${current}?`, consequence: "It is left out of the next deploy, and any edits of it are lost.", verb: "Delete" }))) return;
    source.write({ [current]: null });
    add.focus();
  });
  const element = h("div", { class: "files" },
    !lone && h("div", { class: "file-bar" }, title, ...(readOnly ? [] : [add, rename, remove])), list, h("div", { class: "file-content" }, editor.element, binary));

  /**
   * @param {string} name
   * @param {Record<string, string | null>} changes
   */
  function open(name, changes) {
    current = name;
    source.write(changes);
    editor.focus();
  }

  /**
   * @param {string} heading
   * @param {string} value
   * @param {(name: string) => void} done
   */
  function askName(heading, value, done) {
    const name = input({ required: true, maxlength: 1024, value });
    name.oninput = () => name.setCustomValidity(name.value === value ? "" : faultOf(name.value.trim(), [...(source.files?.keys() ?? [])].filter((other) => other !== value)));
    const save = () => {
      dialog.close();
      if (name.value !== value) done(name.value);
    };
    const dialog = openDialog(heading, form(save,
      field("File name", name, "With its folders, as in lib/util.js. What package.json or requirements.txt lists is installed at the deploy."),
      h("div", { class: "actions" }, cancelButton(), h("button", { class: "primary" }, value ? "Rename" : "Add"))));
    name.select();
  }

  function show() {
    const { files, base, language } = source;
    if (!files) return;
    const names = [...files.keys()].sort();
    if (!files.has(current)) current = firstToOpen(names, language);
    const content = files.get(current) ?? "";
    const isText = typeof content === "string";
    [list.hidden, remove.hidden, rename.hidden, editor.element.hidden, binary.hidden] = [names.length < 2, names.length < 2, !isText, !isText, isText];
    fill(title, current);
    fill(list, ...names.map((name) => h("li", {},
      h("button", { type: "button", "data-key": name, "aria-current": name === current && "true", onclick: () => choose(name) },
        name, files.get(name) !== base?.get(name) && h("span", { class: "edited" }, h("span", { class: "unseen" }, " (changed)"))))));
    if (isText) editor.show(current, lone ? language : languageOfFile(current), content);
    else binary.textContent = `This is a link, or a file of ${size(content.size)} that is not text. A deploy keeps it as it is.`;
  }

  /** @param {string} name */
  function choose(name) {
    current = name;
    show();
  }
  source.addEventListener("change", show, { signal });
  show();
  return element;
}

/**
 * The file that most likely holds the handler.
 * @param {string[]} names
 * @param {string} language
 */
function firstToOpen(names, language) {
  const code = names.filter((name) => languageOfFile(name) === language && !name.endsWith(".json"));
  return code.find((name) => /^(main|index|app|handler)\./.test(name)) ?? code.find((name) => !name.includes("/")) ?? code[0] ?? names[0];
}

/**
 * @param {string} name
 * @param {string[]} others
 * @returns {string} Empty if a file can have the name.
 */
function faultOf(name, others) {
  if (name.includes("\\") || name.split("/").some((part) => /^\.{0,2}$/.test(part))) return "Write a path inside the zip, such as lib/util.js.";
  const clash = others.find((other) => other === name || other.startsWith(`${name}/`) || name.startsWith(`${other}/`));
  return clash ? `There is already a file ${clash}.` : "";
}
