// A function's source: code in the editor, or a zip.

import { formOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { languageOf } from "../lib/languages.js";
import { Editor } from "./editor.js";
import { choices, field, input } from "./forms.js";
import { Upload } from "./upload.js";

export class Source {
  #entrypoint = input({ maxlength: 256 });
  #entrypointField = field("Entry point", this.#entrypoint, "The file and the function to call. Of a lone file, only the function’s name counts.");
  #language = "";
  #deployedEntrypoint = "";
  #offer;
  #kind;

  /**
   * @param {import("../lib/types.js").Offer} offer
   * @param {{zip: boolean, submit: () => void, changed: () => void}} start `changed` hears of each edit and each zip.
   */
  constructor(offer, { zip, submit, changed }) {
    this.#offer = offer;
    this.editor = new Editor({ submit, changed });
    this.upload = new Upload(offer.max_archive_size, () => ({ language: this.#language, entrypoint: this.#entrypoint.value || this.#deployedEntrypoint }), changed);
    this.#entrypoint.addEventListener("change", () => this.upload.recheck());
    this.#kind = choices("radio", "Source", [["code", "Editor"], ["archive", "Zip"]], [zip ? "archive" : "code"]);
    this.#kind.element.onchange = () => {
      this.#showKind();
      changed();
    };
    this.element = h("div", { class: "stack" }, this.#kind.element, this.editor.element, this.upload.element, this.#entrypointField);
  }

  #showKind() {
    [this.editor.element.hidden, this.upload.element.hidden] = [this.isZip, !this.isZip];
    // Code in the editor must answer to an entry point that an earlier zip or a setting chose.
    this.#entrypointField.hidden = !this.isZip && this.#deployedEntrypoint === languageOf(this.#language).defaultEntrypoint;
  }

  get isZip() {
    return this.#kind.values()[0] === "archive";
  }

  /**
   * @param {string} key Names the draft.
   * @param {string} language
   * @param {string} code
   * @param {string} entrypoint
   */
  open(key, language, code, entrypoint) {
    const { defaultEntrypoint, exampleEntrypoint } = languageOf(language);
    this.editor.open(key, language, code);
    if (language === this.#language && entrypoint === this.#deployedEntrypoint) return;
    [this.#language, this.#deployedEntrypoint] = [language, entrypoint];
    [this.#entrypoint.value, this.#entrypoint.placeholder] = [entrypoint, defaultEntrypoint || `Optional, as in ${exampleEntrypoint}`];
    this.#showKind();
    this.upload.recheck();
  }

  /**
   * The body of a request that deploys the source.
   * @param {Record<string, string | number | string[]>} fields What else goes into it.
   */
  async body(fields) {
    if (this.isZip) {
      const texts = Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, String(value)]));
      return formOf({ ...texts, archive: await this.upload.approved(), entrypoint: this.#entrypoint.value });
    }
    const [code, limit] = [this.editor.value, this.#offer.max_code_size];
    if (new Blob([code]).size > limit) throw new Error(`the code is over the limit of ${size(limit)}. Make it smaller.`);
    return { ...fields, code, entrypoint: this.#entrypointField.hidden ? "" : this.#entrypoint.value };
  }
}
