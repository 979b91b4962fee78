// Edits of a function's source, from the reading that they began with to their deploy.

import { deployOf, startDeploy } from "../deploy/deploy.js";
import { find, formOf, pathOf } from "../lib/api.js";
import { hasStatus } from "../lib/http.js";
import { readArchive, readFiles, readReleases, sameFiles } from "../lib/releases.js";
import { fieldsOf, settingsOf } from "../lib/settings.js";
import { Source } from "./source.js";
import { draftOf, isDropped } from "./store.js";

/** @typedef {import("../lib/types.js").Description} Description */
/** @typedef {import("../deploy/deploy.js").Order} Order */

/**
 * A function with its source. `archive` is the zip that the files came in, from which a deleted function can be made again.
 * @typedef {{fn: Description, digest?: string, files: import("../lib/releases.js").Files | null, archive?: Blob}} Reading
 */

/** @param {string} name */
export function codeDraftOf(name) {
  return draftOf("code", name, () => new CodeDraft(name));
}

/** Its source emits "change" for the draft too. */
export class CodeDraft {
  source = new Source();
  /** @type {Reading | undefined} What the edits are based on. */
  reading;
  /** @type {Reading | undefined} A later reading that the edits would overwrite. */
  theirs;
  /** @type {{share?: number, repeats: boolean} | undefined} A deploy that waits for the one under way. One that `repeats` it needs an edit to be sent. */
  queued;
  #deploying = false;
  #refreshed = Promise.resolve();

  /** @param {string} name */
  constructor(name) {
    this.name = name;
  }

  get unsaved() {
    return this.source.unsaved;
  }

  /** @param {Description} fn What the screen has just read. */
  async follow(fn) {
    // In the middle of its own deploy, the draft would take its own release for someone else's.
    if (!this.#deploying && fn.etag !== (this.theirs ?? this.reading)?.fn.etag) await this.refresh();
  }

  /** Reads the function again. Readings take turns, so an older one never follows a newer. */
  refresh() {
    return (this.#refreshed = this.#refreshed.catch(() => {}).then(async () => {
      const latest = await this.#read();
      if (!latest) return;
      if (this.#conflictsWith(latest)) {
        this.theirs = latest;
        this.source.update({});
      } else {
        this.#rebase(latest);
      }
    }));
  }

  /** @returns {Promise<Reading | undefined>} */
  async #read() {
    /** @type {Description | null} */
    const fn = await find(pathOf("functions", this.name));
    if (!fn || (fn.release === 0 && fn.state === "building")) return undefined;
    const known = this.theirs ?? this.reading;
    if (known?.fn.package === fn.package && known.fn.created_at === fn.created_at) return { ...known, fn };
    const [files, releases] = await Promise.all([readFiles(this.name, fn.release), readReleases(this.name)]);
    const archive = files && fn.source_type === "archive" ? await readArchive(this.name, fn.release) : undefined;
    return { fn, files, archive, digest: releases.find(({ number }) => number === fn.release)?.digest };
  }

  /**
   * A change of other settings is no conflict, and neither is one that made the same edit.
   * @param {Reading} latest
   */
  #conflictsWith({ fn, files, digest }) {
    const { source, reading } = this;
    if (!reading || !source.unsaved) return false;
    if (source.entrypointEdited && ![source.baseEntrypoint, source.entrypoint].includes(fn.entrypoint)) return true;
    if (!files && !source.base) return reading.digest !== undefined && digest !== reading.digest;
    return !sameFiles(files, source.base) && !(source.filesEdited && sameFiles(files, source.files));
  }

  /** @param {Reading} latest */
  #rebase(latest) {
    const { source } = this;
    const { language, entrypoint } = latest.fn;
    [this.reading, this.theirs] = [latest, undefined];
    source.update({
      language, base: latest.files, files: source.filesEdited ? source.files : latest.files, mode: latest.files || source.filesEdited ? source.mode : "zip",
      baseEntrypoint: entrypoint, entrypoint: source.entrypointEdited ? source.entrypoint : undefined,
    });
  }

  /** Drops the edits. */
  discard() {
    this.source.discard();
    if (this.theirs) this.#rebase(this.theirs);
  }

  /** Lets the next deploy replace what was changed elsewhere. */
  overrule() {
    if (this.theirs) this.#rebase(this.theirs);
  }

  /**
   * Deploys the source as it is once any deploy under way has ended. So of several requests, the last one's text is deployed.
   * @param {number} [share] The percentage of calls for the new release.
   */
  async deploy(share) {
    // For the user a deploy is over once its outcome shows, though the draft still reads the function then.
    this.queued = { share, repeats: Boolean(deployOf(this.name)?.underWay) };
    if (this.#deploying) return this.source.update({});
    this.#deploying = true;
    try {
      for (let first = true; this.queued; first = false) {
        const earlier = deployOf(this.name);
        if (earlier?.underWay) {
          this.source.update({});
          if ((await earlier.ended) === "cancelled") break;
          await this.refresh();
        }
        const { share, repeats } = this.queued;
        this.queued = undefined;
        if ((first || !repeats || this.unsaved) && (await this.#send(share)) === "cancelled") break;
      }
    } finally {
      [this.#deploying, this.queued] = [false, undefined];
      this.source.update({});
    }
  }

  /**
   * @param {number} [share]
   * @returns {Promise<import("../deploy/deploy.js").Phase>}
   */
  async #send(share) {
    if (isDropped(this)) return "cancelled";
    const { source } = this;
    const { mode, files, zip, entrypoint } = source;
    const order = { ...this.#order(), share };
    const deploy = startDeploy(order);
    const phase = await deploy.ended;
    if (phase === "deployed" && mode === "zip" && source.zip === zip) source.update({ zip: undefined });
    // With only a share, the current release stays, and the edits still differ from it.
    if (phase === "deployed" && share === undefined) {
      if (source.entrypoint === entrypoint) source.update({ entrypoint: undefined, baseEntrypoint: entrypoint ?? source.baseEntrypoint });
      if (mode === "editor") source.update({ base: files });
      else if (source.files === files) source.update({ files: source.base });
      if (this.reading) this.reading.digest = undefined;
    }
    // The screen reports a function that cannot be read, and tries again.
    await this.refresh().catch(() => {});
    // Its own zip is no conflict for another that was chosen meanwhile.
    if (phase === "deployed" && this.theirs?.fn.release === deploy.number && !source.filesEdited) this.overrule();
    if (!hasStatus(deploy.error, 412)) return phase;
    // The notice of the conflict tells of it.
    if (this.theirs) deploy.dismiss();
    const staleForOtherReasons = !this.theirs && this.reading?.fn.etag !== order.etag;
    return staleForOtherReasons ? this.#send(share) : phase;
  }

  /** @returns {Order} */
  #order() {
    const { name, source, reading } = this;
    const { mode, files, zip } = source;
    const entrypoint = source.entrypointEdited ? source.entrypoint : undefined;
    const to = (/** @type {string} */ route) => ({ name, method: "PUT", path: pathOf("functions", name, route), etag: reading?.fn.etag });
    if (mode === "zip") {
      if (!zip) throw new Error("choose a zip first.");
      return { ...to("archive"), body: formOf({ entrypoint, archive: zip }), zip };
    }
    if (!files) throw new Error("the editor does not have this function’s files. Upload a zip.");
    if (this.#isLoneFile()) return { ...to("code"), body: { code: source.code, entrypoint }, files };
    return { ...to("files"), body: { files: source.changes(), entrypoint }, files };
  }

  #isLoneFile() {
    const { files, base } = this.source;
    return this.reading?.fn.source_type !== "archive" && files?.size === 1 && Boolean(base?.has([...files.keys()][0]));
  }

  /**
   * Makes the function again after it was deleted elsewhere, and deploys the edits.
   * @param {import("../lib/settings.js").Settings} [settings] By default those that it had.
   */
  async recreate(settings) {
    const { name, source, reading } = this;
    if (!reading) throw new Error("this tab does not have its code. Create it under New function.");
    const { language, archive_filename } = reading.fn;
    const fields = { name, language, ...fieldsOf(settings ?? settingsOf(reading.fn)), ...(source.entrypointEdited && { entrypoint: source.entrypoint }) };
    const chosen = source.mode === "zip" ? source.zip : undefined;
    const zip = chosen ?? (reading.archive && new File([reading.archive], archive_filename || `${name}.zip`));
    if (!zip && !source.base) throw new Error("its zip was too large for this tab to keep. Choose a zip first.");
    const files = this.#isLoneFile() ? source.files : source.base;
    const body = zip ? formOf({ ...fields, archive: zip }) : { ...fields, code: [...(files?.values() ?? [])][0] };
    const deploy = startDeploy({ name, method: "POST", path: "functions", body, ...(zip ? { zip } : { files }) });
    if ((await deploy.ended) !== "deployed") return;
    if (chosen) source.update({ zip: undefined });
    await this.refresh();
    if (source.filesEdited && !chosen) await this.deploy();
  }
}
