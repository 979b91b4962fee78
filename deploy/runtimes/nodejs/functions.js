// Which functions this process has loaded, and which of them a request is for.
const fs = require("node:fs/promises");
const os = require("node:os");
const path = require("node:path");
const { Loader, describeLoadError } = require("./loader");
const { Refusal } = require("./refusal");

/**
 * @typedef {(...args: unknown[]) => unknown} Handler
 * @typedef {object} LoadRequest
 * @property {string} filepath
 * @property {string} entryPoint
 * @property {string} [sharedUid] set when the environment lets functions share a pod
 */

class Functions {
  #loader = new Loader();
  /** @type {Handler | undefined} */
  #sole;
  /** @type {Map<string, {handler: Handler, copy?: string}>} */
  #shared = new Map();
  /** @type {Set<string>} */
  #importedPaths = new Set();
  #lastLoad = Promise.resolve();

  /**
   * Loads run one at a time, so that of two racing calls only one can claim the pod.
   * @param {LoadRequest} request
   */
  specialize(request) {
    const load = this.#lastLoad.then(() => this.#load(request));
    this.#lastLoad = load.catch(() => {});
    return load;
  }

  /** @param {import("node:http").IncomingMessage} request */
  handlerFor(request) {
    if (this.#sole) return this.#sole;
    if (this.#shared.size === 0) throw new Refusal(503, "this pod is not specialized: no function is loaded");
    const loaded = this.#shared.get(String(request.headers["x-fission-function-uid"]));
    if (!loaded) throw new Refusal(503, "this pod is not specialized for the function in X-Fission-Function-Uid");
    return loaded.handler;
  }

  /** @param {LoadRequest} request */
  async #load({ filepath, entryPoint, sharedUid }) {
    if (this.#sole || (!sharedUid && this.#shared.size > 0)) throw new Refusal(400, "this pod is already specialized");
    try {
      if (sharedUid) await this.#loadShared(sharedUid, filepath, entryPoint);
      else this.#sole = await this.#loader.load(filepath, entryPoint);
    } catch (error) {
      const message = `cannot load the function: ${describeLoadError(error)}`;
      console.log(message);
      throw new Refusal(500, message);
    }
  }

  /**
   * Node never forgets an ES module, so a path that was imported before is loaded from a copy.
   * @param {string} uid
   * @param {string} filepath
   * @param {string} entryPoint
   */
  async #loadShared(uid, filepath, entryPoint) {
    const copy = this.#importedPaths.has(filepath) ? await fs.mkdtemp(path.join(os.tmpdir(), "function-")) : undefined;
    this.#importedPaths.add(filepath);
    let unused = copy;
    try {
      const source = copy ? path.join(copy, uid) : filepath;
      if (copy) await fs.cp(filepath, source, { recursive: true, verbatimSymlinks: true });
      const handler = await this.#loader.load(source, entryPoint);
      unused = this.#shared.get(uid)?.copy;
      this.#shared.set(uid, { handler, copy });
    } finally {
      if (unused) await fs.rm(unused, { recursive: true, force: true });
    }
  }
}

module.exports = { Functions };
