// Takes a zip, and has it linted before it is deployed.

import { formOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, size } from "../lib/format.js";
import { problem, Trouble, waiting } from "./feedback.js";

/** @typedef {import("../lib/types.js").Linted} Linted */

export class Upload {
  #picker = h("input", { type: "file", accept: ".zip,application/zip", class: "unseen", "aria-label": "Zip file" });
  #chosen = h("strong");
  #verdict = h("div", { "aria-live": "polite" });
  #trouble = new Trouble("The zip could not be checked");
  #anyway = h("input", { type: "checkbox" });
  #anywayLabel = h("label", { class: "check", hidden: true }, this.#anyway, "Deploy it anyway");
  /** @type {File | undefined} */
  #file;
  /** @type {Promise<boolean>} */
  #passed = Promise.resolve(false);
  #round = new AbortController();
  #limit;
  #context;

  /**
   * @param {number} limit In bytes.
   * @param {() => {language: string, entrypoint: string}} context What the zip must hold.
   * @param {() => void} changed
   */
  constructor(limit, context, changed) {
    this.#limit = limit;
    this.#context = context;
    const zone = h("label", { class: "dropzone" }, this.#picker, this.#chosen, h("span", { class: "hint" }, `At most ${size(limit)}, packed and unpacked.`));
    this.element = h("div", { class: "stack" }, zone, this.#verdict, this.#trouble.element, this.#anywayLabel);
    zone.ondragover = () => zone.classList.add("over");
    zone.ondragleave = () => zone.classList.remove("over");
    zone.ondrop = (event) => {
      zone.classList.remove("over");
      this.#start(() => this.#take([...(event.dataTransfer?.files ?? [])]));
      changed();
    };
    this.#picker.onchange = () => {
      const files = [...(this.#picker.files ?? [])];
      this.#start(() => this.#take(files));
      // So that the same file can be chosen again, once it is mended.
      this.#picker.value = "";
      changed();
    };
    this.clear();
  }

  clear() {
    this.#file = undefined;
    this.#chosen.textContent = "Drop a zip here, or choose one";
    fill(this.#verdict);
  }

  /** Lints again, because the context has changed. */
  recheck() {
    if (this.#file) this.#start(async () => {});
  }

  /** Waits for the lint, and throws unless the zip may be deployed. */
  async approved() {
    let passed;
    for (let awaited; awaited !== this.#passed; ) passed = await (awaited = this.#passed);
    if (!this.#file) throw new Error("choose a zip first.");
    if (!passed && !this.#anyway.checked) throw new Error("the zip has not passed its check. Mend it and choose it again, or tick “Deploy it anyway”.");
    return this.#file;
  }

  /** @param {File[]} files */
  async #take([file, ...more]) {
    this.clear();
    if (!file || more.length > 0) throw new Error("drop one zip. If you have several files, zip them first.");
    if (file.size > this.#limit) throw new Error(`the file has ${size(file.size)}, and the limit is ${size(this.#limit)}. Leave out what the function does not need.`);
    // A copy, so that what is deployed is what was checked.
    const content = await file.arrayBuffer().catch(() => {
      throw new Error("that cannot be read as a file. If it is a folder, zip it first.");
    });
    this.#file = new File([content], file.name);
    this.#chosen.textContent = `${file.name} (${size(file.size)})`;
  }

  /** @param {() => Promise<void>} prepare */
  #start(prepare) {
    this.#round.abort();
    const { signal } = (this.#round = new AbortController());
    [this.#anywayLabel.hidden, this.#anyway.checked] = [true, false];
    this.#trouble.report(null);
    this.#passed = prepare().then(() => this.#lint(signal)).catch((error) => {
      if (!signal.aborted) {
        fill(this.#verdict);
        this.#trouble.report(error);
      }
      return false;
    }).then((passed) => {
      if (!signal.aborted) this.#anywayLabel.hidden = passed || !this.#file;
      return passed;
    });
  }

  /** @param {AbortSignal} signal */
  async #lint(signal) {
    fill(this.#verdict, waiting("Checking the zip…"));
    const body = formOf({ archive: this.#file ?? "", ...this.#context() });
    /** @type {Linted} */
    const linted = await request("POST", "ai/lint-archive", { body, signal });
    fill(this.#verdict, verdictOf(linted));
    return linted.ok;
  }
}

/** @param {Linted} linted */
function verdictOf({ ok, results }) {
  if (ok) return h("p", { class: "passed" }, `The zip passed ${counted(results.length, "check")}.`);
  const failed = results.filter((result) => !result.ok);
  return problem(`The zip has ${counted(failed.length, "problem")}`,
    h("ul", { class: "findings" }, ...failed.map(({ file, line, output }) =>
      h("li", {}, h("code", {}, line ? `${file}, line ${line}` : file), h("p", { class: "verbatim" }, output)))),
    h("p", {}, "Mend the files or the entry point, and choose the zip again."));
}
