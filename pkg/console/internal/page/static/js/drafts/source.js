// A function's source as the user has it: files in the editor, or a zip. It emits "change".

import { sameFiles } from "../lib/releases.js";

/** @typedef {import("../lib/releases.js").Files} Files */

export class Source extends EventTarget {
  language = "";
  /** @type {"editor" | "zip"} Which of the two a deploy sends. */
  mode = "editor";
  /** @type {Files | null} What the edits began from. Null if the editor cannot show it. */
  base = null;
  /** @type {Files | null} It is replaced and never changed, so a deploy can keep the one that it sent. */
  files = null;
  /** @type {File | undefined} */
  zip;
  baseEntrypoint = "";
  /** @type {string | undefined} As typed. An empty one asks for the default. */
  entrypoint;

  get filesEdited() {
    return !sameFiles(this.base, this.files);
  }

  get entrypointEdited() {
    return this.entrypoint !== undefined && this.entrypoint !== this.baseEntrypoint;
  }

  get unsaved() {
    return this.filesEdited || this.entrypointEdited || Boolean(this.zip);
  }

  /** @param {Partial<Pick<Source, "language" | "mode" | "base" | "files" | "zip" | "baseEntrypoint" | "entrypoint">>} fields */
  update(fields) {
    Object.assign(this, fields);
    this.dispatchEvent(new Event("change"));
  }

  /** @param {Record<string, string | null>} changes Null removes a file. */
  write(changes) {
    const files = new Map(this.files);
    for (const [name, text] of Object.entries(changes)) {
      if (text === null) files.delete(name);
      else files.set(name, text);
    }
    this.update({ files });
  }

  /** @returns {Record<string, string | null>} What turns the base into the files. */
  changes() {
    const removed = [...(this.base?.keys() ?? [])].filter((name) => !this.files?.has(name)).map((name) => [name, null]);
    const written = [...(this.files ?? [])].filter(([name, text]) => typeof text === "string" && text !== this.base?.get(name));
    return Object.fromEntries([...removed, ...written]);
  }

  /** The text of the first file, which for a function of one file is its code. */
  get code() {
    return String([...(this.files?.values() ?? [])][0] ?? "");
  }

  discard() {
    this.update({ files: this.base, zip: undefined, entrypoint: undefined });
  }
}
