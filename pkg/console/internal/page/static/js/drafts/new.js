// A function that is not created yet.

import { deployOf, startDeploy } from "../deploy/deploy.js";
import { formOf } from "../lib/api.js";
import { languageOf } from "../lib/languages.js";
import { defaultSettings, fieldsOf, settingsText } from "../lib/settings.js";
import { codeDraftOf } from "./code.js";
import { Source } from "./source.js";
import { draftOf, dropDrafts, isDropped } from "./store.js";

export function newDraft() {
  return draftOf("new", "", () => new NewDraft());
}

class NewDraft {
  name = "";
  /** A name that the page filled in is nothing to lose. */
  suggestedName = "";
  ttl = "";
  settings = defaultSettings;
  source = new Source();
  /** The name under which it was last sent. */
  sentAs = "";
  /** Deploy was asked for again while the function was being created. */
  queued = false;

  get unsaved() {
    return this.source.unsaved || this.name !== this.suggestedName || this.ttl !== "" || settingsText(this.settings) !== settingsText(defaultSettings);
  }

  get deploy() {
    return deployOf(this.sentAs);
  }

  /** @param {string} language Code that was typed stays. Otherwise the language's starter is shown. */
  chooseLanguage(language) {
    const base = new Map([["code", languageOf(language).starter]]);
    this.source.update({ language, base, files: this.source.filesEdited ? this.source.files : base });
  }

  discard() {
    this.deploy?.cancel();
    this.#drop();
  }

  #drop() {
    if (newDraft() === this) dropDrafts("", ["new"]);
  }

  /** @returns {Promise<boolean>} Whether this call created the function. */
  async create() {
    const { name, source } = this;
    if (this.deploy?.underWay) {
      this.queued = true;
      source.update({});
      return false;
    }
    const { mode, files, zip, code, language, entrypoint = "" } = source;
    if (mode === "zip" && !zip) throw new Error("choose a zip first.");
    const fields = { name, language, ttl: this.ttl, ...fieldsOf({ ...this.settings, entrypoint }) };
    this.sentAs = name;
    const content = mode === "zip" ? { body: formOf({ ...fields, archive: zip }), zip } : { body: { ...fields, code }, files };
    const phase = await startDeploy({ name, method: "POST", path: "functions", ...content }).ended;
    if (isDropped(this)) return phase === "deployed";
    const entrypointEdited = (source.entrypoint ?? "") !== entrypoint;
    const changed = entrypointEdited || (mode === "zip" ? source.zip !== zip : source.code !== code);
    const again = this.queued && changed;
    this.queued = false;
    source.update({});
    if (phase !== "deployed") return again && phase !== "cancelled" && this.create();

    // What was typed or chosen and not sent goes on as the function's draft.
    const [typed, chosen] = [mode === "editor" && source.code !== code, source.zip !== zip || mode === "editor" ? source.zip : undefined];
    if (typed || chosen || entrypointEdited) {
      const next = codeDraftOf(name);
      await next.refresh();
      if (typed) next.source.write({ [[...(next.source.files?.keys() ?? [])][0]]: source.code });
      next.source.update({ zip: chosen ?? (entrypointEdited ? zip : undefined), mode: source.mode, ...(entrypointEdited && { entrypoint: source.entrypoint }) });
      if (again) next.deploy();
    }
    this.#drop();
    return true;
  }
}
