// Which functions this process has loaded, and which of them a request is for.
const fs = require("node:fs/promises");
const os = require("node:os");
const path = require("node:path");
const { Loader } = require("./loader");
const { Package } = require("./package");
const { Refusal } = require("./refusal");
const { LoadError } = require("./traces");

/**
 * @typedef {(...args: unknown[]) => unknown} Handler
 * @typedef {{handler: Handler, code: Package, copy?: string}} Loaded
 * @typedef {object} LoadRequest
 * @property {string} filepath
 * @property {string} entryPoint
 * @property {string} [sharedUid] set when the environment lets functions share a pod
 * @property {import("./credential").Credential} [credential]
 * @property {Record<string, string>} variables
 */

class Functions {
  /** @type {import("./credential").Credential | undefined} */
  credential;
  #loader = new Loader();
  /** @type {Loaded | undefined} */
  #sole;
  /** @type {Map<string, Loaded>} */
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
  find(request) {
    if (this.#sole) return this.#sole;
    if (this.#shared.size === 0) throw new Refusal(503, "this pod is not specialized: no function is loaded");
    const loaded = this.#shared.get(String(request.headers["x-fission-function-uid"]));
    if (!loaded) throw new Refusal(503, "this pod is not specialized for the function in X-Fission-Function-Uid");
    return loaded;
  }

  /** @param {LoadRequest} request */
  async #load({ filepath, entryPoint, sharedUid, credential, variables }) {
    if (this.#sole || (!sharedUid && this.#shared.size > 0)) throw new Refusal(400, "this pod is already specialized");
    // A shared pod already serves functions, which a load without a credential must not open to everyone.
    if (credential || this.#shared.size === 0) this.credential = credential;
    const restoreVariables = setVariables(variables);
    try {
      if (sharedUid) await this.#loadShared(sharedUid, filepath, entryPoint);
      else await this.#loadSole(filepath, entryPoint);
    } catch (error) {
      restoreVariables();
      const message = error instanceof LoadError ? error.message : `cannot read the function's code: ${error}`;
      console.log(`cannot load the function: ${message}`);
      throw new Refusal(500, message);
    }
  }

  /**
   * @param {string} filepath
   * @param {string} entryPoint
   */
  async #loadSole(filepath, entryPoint) {
    const code = new Package(filepath);
    process.chdir(code.folder);
    this.#sole = { handler: await this.#loader.load(code, entryPoint), code };
  }

  /**
   * A process has one working directory, so functions that share it have theirs only while they load.
   * Node never forgets an ES module, so a path that was imported before is loaded from a copy.
   * @param {string} uid
   * @param {string} filepath
   * @param {string} entryPoint
   */
  async #loadShared(uid, filepath, entryPoint) {
    const copy = this.#importedPaths.has(filepath) ? await fs.mkdtemp(path.join(os.tmpdir(), "function-")) : undefined;
    this.#importedPaths.add(filepath);
    const workingDirectory = process.cwd();
    let unused = copy;
    try {
      const source = copy ? path.join(copy, uid) : filepath;
      if (copy) await fs.cp(filepath, source, { recursive: true, verbatimSymlinks: true });
      const code = new Package(source);
      process.chdir(code.folder);
      const handler = await this.#loader.load(code, entryPoint);
      unused = this.#shared.get(uid)?.copy;
      this.#shared.set(uid, { handler, code, copy });
    } finally {
      process.chdir(workingDirectory);
      if (unused) await fs.rm(unused, { recursive: true, force: true });
    }
  }
}

/**
 * Returns a function that undoes the change.
 * @param {Record<string, string>} variables
 */
function setVariables(variables) {
  const before = new Map(Object.entries(process.env));
  for (const [name, value] of Object.entries(variables)) process.env[name] = value;
  return () => {
    for (const name of Object.keys(variables)) {
      if (before.has(name)) process.env[name] = before.get(name);
      else delete process.env[name];
    }
  };
}

module.exports = { Functions };
