// Edits of a function's settings, from the reading that they began with to their deploy.

import { deployOf, startDeploy } from "../deploy/deploy.js";
import { find, pathOf } from "../lib/api.js";
import { hasStatus } from "../lib/http.js";
import { fieldsOf, settingsOf, settingsText } from "../lib/settings.js";
import { draftOf, isDropped } from "./store.js";

/** @typedef {import("../lib/types.js").Description} Description */

/** @param {Description} fn */
export function settingsDraftOf(fn) {
  return draftOf("settings", fn.name, () => new SettingsDraft(fn));
}

/** It emits "change" when the function's state changes its own. */
class SettingsDraft extends EventTarget {
  /** @type {Description | undefined} A later reading that the edits would overwrite. */
  theirs;
  #saving = false;
  #settled = Promise.resolve();

  /** @param {Description} fn */
  constructor(fn) {
    super();
    /** What the edits are based on. */
    this.fn = fn;
    this.values = settingsOf(fn);
  }

  get unsaved() {
    return settingsText(this.values) !== settingsText(settingsOf(this.fn));
  }

  /** @param {Description} fn What the screen has just read. */
  follow(fn) {
    if (!this.#saving && fn.etag !== (this.theirs ?? this.fn).etag) this.#take(fn);
  }

  /**
   * A change of the code alone is no conflict, and neither is one that made the same edit.
   * @param {Description} fn
   */
  #take(fn) {
    const [base, latest, mine] = [settingsOf(this.fn), settingsOf(fn), this.values].map(settingsText);
    if (mine === base && latest !== base) this.values = settingsOf(fn);
    if (mine === base || latest === base || latest === mine) [this.fn, this.theirs] = [fn, undefined];
    else this.theirs = fn;
    this.dispatchEvent(new Event("change"));
  }

  /** Lets the next save replace what was changed elsewhere. */
  overrule() {
    [this.fn, this.theirs] = [this.theirs ?? this.fn, undefined];
    this.dispatchEvent(new Event("change"));
  }

  /** Drops the edits. */
  discard() {
    this.values = settingsOf(this.theirs ?? this.fn);
    this.overrule();
  }

  /** Saves the values as they are once any deploy under way has ended. */
  async save() {
    const { name } = this.fn;
    const path = pathOf("functions", name);
    for (let earlier; (earlier = deployOf(name))?.underWay || this.#saving; ) {
      if (earlier && (await earlier.ended) === "cancelled") return;
      await this.#settled;
    }
    if (isDropped(this)) return;
    const { values, fn: { language, environment, expires_at, etag } } = this;
    // The whole function but for its code, so that an emptied field gets its default back.
    const body = { ...(language ? { language } : { environment }), expires_at, ...fieldsOf(values) };
    const deploy = startDeploy({ name, method: "PUT", path, body, etag, settings: values });
    this.#saving = true;
    await (this.#settled = deploy.ended.then(async (phase) => {
      /** @type {Description | null} The screen reports a function that cannot be read. */
      const fn = await find(path).catch(() => null);
      this.#saving = false;
      if (fn && phase === "deployed") [this.fn, this.values] = [fn, this.values === values ? settingsOf(fn) : this.values];
      if (fn) this.#take(fn);
    }));
    if (!hasStatus(deploy.error, 412)) return;
    // The notice of the conflict tells of it.
    if (this.theirs) deploy.dismiss();
    else if (this.fn.etag !== etag) await this.save();
  }
}
