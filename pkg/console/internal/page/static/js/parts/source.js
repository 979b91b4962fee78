// The fields for a function's source: the editor or a zip, and the entry point.

import { h } from "../lib/dom.js";
import { languageOf } from "../lib/languages.js";
import { hasRole } from "../lib/roles.js";
import { ask } from "./dialogs.js";
import { filesEditor } from "./files.js";
import { choices, field, input } from "./forms.js";
import { zipPicker } from "./upload.js";

/** @typedef {import("../drafts/source.js").Source} Source */

export const entrypointHint = "The file and the function to call. Leave it empty for the default.";

/**
 * @param {Source} source
 * @param {import("../lib/types.js").Visit} visit
 * @param {{lone: boolean, submit: () => void}} how With `lone`, the editor has one file.
 */
export function sourceFields(source, visit, { lone, submit }) {
  const { signal } = visit;
  const readOnly = !hasRole(visit.caller, "developer");
  const mode = choices("radio", "Source", [["editor", "Editor"], ["zip", "Zip"]], []);
  const [editor, picker] = [filesEditor(source, { lone, readOnly, submit, signal }), readOnly ? h("div") : zipPicker(source, visit)];
  const tooLarge = h("p", { class: "placeholder" }, `This zip is too large for the editor. Download it under Releases${readOnly ? "" : ", and upload a new one"}.`);
  const entrypoint = input({ maxlength: 256, readonly: readOnly });
  const entrypointField = field("Entry point", entrypoint, entrypointHint);
  mode.element.onchange = () => source.update({ mode: mode.values()[0] === "zip" ? "zip" : "editor" });
  entrypoint.oninput = () => source.update({ entrypoint: entrypoint.value.trim() });

  function show() {
    const { defaultEntrypoint, exampleEntrypoint } = languageOf(source.language);
    const [isZip, text] = [source.mode === "zip" && !readOnly, source.entrypoint ?? source.baseEntrypoint];
    mode.choose([source.mode]);
    [editor.hidden, tooLarge.hidden, picker.hidden] = [isZip || !source.files, isZip || Boolean(source.files), !isZip];
    if (entrypoint.value.trim() !== text) entrypoint.value = text;
    entrypoint.placeholder = defaultEntrypoint || `Optional, as in ${exampleEntrypoint}`;
    // One file needs no entry point, but must answer to one that it has been given.
    entrypointField.hidden = !isZip && source.files?.size === 1 && source.entrypoint === undefined && ["", defaultEntrypoint].includes(text);
  }
  source.addEventListener("change", show, { signal });
  show();
  return h("div", { class: "stack" }, !readOnly && mode.element, editor, tooLarge, picker, entrypointField);
}

/**
 * Asks before a zip takes the place of what was typed.
 * @param {Source} source
 */
export async function mayDeploy(source) {
  if (source.mode !== "zip" || !source.zip || !source.filesEdited) return true;
  return ask({ title: `Deploy ${source.zip.name}?`, consequence: "You also have changes in the editor. They are not in the zip, and will be lost.", verb: "Deploy the zip" });
}
