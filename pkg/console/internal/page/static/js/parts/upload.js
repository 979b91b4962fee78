// Takes a zip, and has a small one linted. The lint only advises: a deploy proves the code before it takes calls.

import { formOf, request } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, size } from "../lib/format.js";
import { hasStatus } from "../lib/http.js";
import { Trouble, waiting } from "./feedback.js";

/** @typedef {import("../lib/types.js").Linted} Linted */

// A larger zip is not worth uploading twice.
const maxLintedSize = 1 << 20;

/**
 * @param {import("../drafts/source.js").Source} source
 * @param {import("../lib/types.js").Visit} visit
 */
export function zipPicker(source, { offer, signal }) {
  const picker = h("input", { type: "file", accept: ".zip,application/zip", class: "unseen", "aria-label": "Zip file" });
  const [chosen, verdict] = [h("strong"), h("div", { "aria-live": "polite" })];
  const trouble = new Trouble("This file cannot be deployed");
  const zone = h("label", { class: "dropzone" }, picker, chosen,
    h("span", { class: "hint" }, `At most ${size(offer.max_archive_size)}, and ${size(offer.max_unpacked_size)} unpacked. What package.json or requirements.txt lists is installed for you.`));
  let round = new AbortController();
  /** @type {unknown[]} What the verdict is about. */
  let linted = [];

  /** @param {File[]} files */
  async function take([file, ...more]) {
    trouble.report(null);
    try {
      if (!file || more.length > 0) throw new Error("drop one zip. If you have several files, zip them first.");
      if (file.size > offer.max_archive_size) {
        throw new Error(`${file.name} has ${size(file.size)}, and the limit is ${size(offer.max_archive_size)}. Leave out what the function does not need.`);
      }
      // The choice counts at once, so that a deploy cannot overtake it.
      source.update({ zip: file });
      await file.slice(0, 1).arrayBuffer().catch(() => {
        source.update({ zip: undefined });
        throw new Error("that cannot be read as a file. If it is a folder, zip it first.");
      });
    } catch (error) {
      trouble.report(error);
    }
  }

  async function lint() {
    const { zip, language, entrypoint = source.baseEntrypoint } = source;
    chosen.textContent = zip ? `${zip.name} (${size(zip.size)})` : "Drop a zip here, or choose one";
    if ([zip, language, entrypoint].every((value, i) => value === linted[i])) return;
    const typing = zip === linted[0];
    linted = [zip, language, entrypoint];
    round.abort();
    round = new AbortController();
    const current = AbortSignal.any([signal, round.signal]);
    if (!zip || zip.size > maxLintedSize) return fill(verdict);
    fill(verdict, waiting("Checking the zip…"));
    if (typing) await new Promise((resolve) => setTimeout(resolve, 400));
    try {
      fill(verdict, verdictOf(await request("POST", "ai/lint-archive", { body: formOf({ language, entrypoint, archive: zip }), signal: current })));
    } catch (error) {
      if (current.aborted) return;
      const invalid = hasStatus(error, 400);
      fill(verdict, !invalid && h("p", { class: "hint" }, "The zip could not be checked now. A deploy checks it anyway."));
      if (invalid) trouble.report(error);
    }
  }

  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    zone.classList.remove("over");
    take([...(event.dataTransfer?.files ?? [])]);
  };
  picker.onchange = () => {
    take([...(picker.files ?? [])]);
    // So that the same file can be chosen again, once it is mended.
    picker.value = "";
  };
  source.addEventListener("change", lint, { signal });
  lint();
  return h("div", { class: "stack" }, zone, verdict, trouble.element);
}

/** @param {Linted} linted */
function verdictOf({ ok, results }) {
  if (ok) return h("p", { class: "passed" }, `The zip passed ${counted(results.length, "check")}.`);
  const failed = results.filter((result) => !result.ok);
  return h("div", { class: "problem caution" },
    h("strong", {}, `The zip has ${counted(failed.length, "problem")}`),
    h("ul", { class: "findings" }, ...failed.map(({ file, line, output }) =>
      h("li", {}, h("code", {}, line ? `${file}, line ${line}` : file), h("p", { class: "verbatim" }, output)))),
    h("p", {}, "You can still deploy it. Code that does not load is refused before it takes a call."));
}
