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
  #language = "";
  #offer;
  #kind;

  /**
   * @param {import("../lib/types.js").Offer} offer
   * @param {{zip: boolean, entrypoint: string, submit: () => void, changed: () => void}} start
   */
  constructor(offer, { zip, entrypoint, submit, changed }) {
    this.#offer = offer;
    this.#entrypoint.value = entrypoint;
    this.editor = new Editor({ submit, changed });
    this.upload = new Upload(offer.max_archive_size, () => ({ language: this.#language, entrypoint: this.#entrypoint.value }));
    this.#entrypoint.addEventListener("change", () => this.upload.recheck());
    this.#kind = choices("radio", "Source", [["code", "Editor"], ["archive", "Zip"]], [zip ? "archive" : "code"]);
    const archive = h("div", { class: "stack" },
      this.upload.element, field("Entry point", this.#entrypoint, "Optional. The file and the function to call."));
    const showKind = () => ([this.editor.element.hidden, archive.hidden] = [this.isZip, !this.isZip]);
    this.#kind.element.onchange = () => {
      showKind();
      changed();
    };
    showKind();
    this.element = h("div", { class: "stack" }, this.#kind.element, this.editor.element, archive);
  }

  get isZip() {
    return this.#kind.values()[0] === "archive";
  }

  /**
   * @param {string} key Names the draft.
   * @param {string} language
   * @param {string} code
   */
  open(key, language, code) {
    this.editor.open(key, language, code);
    if (language === this.#language) return;
    this.#language = language;
    this.#entrypoint.placeholder = languageOf(language).entrypoint;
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
    return { ...fields, code };
  }
}
