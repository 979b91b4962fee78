// Imports a function's code.
const { isUtf8 } = require("node:buffer");
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const { Call } = require("./call");
const { resolveEntry } = require("./entrypoint");
const { entryPointOf, findObviousExport, noHandlerError } = require("./obvious");
const { LoadError, describeLoadError } = require("./traces");

class Loader {
  /** @type {((error: Error) => void) | undefined} */
  #abortLoad;
  #failures = 0;

  /** Wraps process.exit for good, because a module may keep the reference that it saw while loading. */
  constructor() {
    const exit = process.exit.bind(process);
    process.exit = (code) => {
      if (!this.#abortLoad) {
        Call.current().endLines();
        return exit(code);
      }
      const error = new Error(`process.exit(${code ?? ""}) was called while loading`);
      this.#abortLoad(error);
      throw error;
    };
  }

  /**
   * Fails with a LoadError.
   * @param {import("./package").Package} code
   * @param {string} entryPoint
   * @returns {Promise<import("./functions").Handler>}
   */
  async load(code, entryPoint) {
    const call = new Call(code);
    call.hold();
    let entryFile = code.path;
    try {
      const { file, exportName } = resolveEntry(code, entryPoint);
      entryFile = file;
      // Node remembers that a URL failed to import, even if the cause has gone.
      const url = pathToFileURL(file).href + (this.#failures > 0 ? `?attempt=${this.#failures}` : "");
      const namespace = await new Promise((resolve, reject) => {
        this.#abortLoad = reject;
        call.run(() => import(url)).then(resolve, reject);
      });
      if (!isUtf8(fs.readFileSync(file))) {
        console.log(code.relativize(`warning: ${file} is not saved as UTF-8, so its characters beyond ASCII are lost`));
      }
      return pickExport(namespace, code, { file, exportName }, entryPoint === "");
    } catch (error) {
      this.#failures++;
      for (const name of Object.keys(require.cache)) {
        if (code.holds(name) && !name.endsWith(".node")) delete require.cache[name];
      }
      throw new LoadError(describeLoadError(error, code, entryFile));
    } finally {
      this.#abortLoad = undefined;
      call.release();
    }
  }
}

/**
 * @param {Record<string, any>} namespace whose default is module.exports for CommonJS
 * @param {import("./package").Package} code
 * @param {import("./entrypoint").Entry} entry
 * @param {boolean} takeObvious whether another export may stand in for a missing default one
 * @returns {import("./functions").Handler}
 */
function pickExport(namespace, code, { file, exportName }, takeObvious) {
  const exported = namespace.default;
  // Compilers turn `export default` into exports.default.
  const candidates = exportName ? [namespace[exportName], exported?.[exportName]] : [exported, exported?.default];
  const handler = candidates.find(isCallable);
  if (handler) return handler;

  const all = { ...namespace, ...(typeof exported === "object" ? exported : {}) };
  const names = Object.keys(all).filter((name) => name !== "module.exports").sort();
  const functions = names.filter((name) => isCallable(all[name]));
  if (takeObvious) {
    const obvious = findObviousExport(names, functions);
    if (obvious) return all[obvious];
    throw noHandlerError(code, file, functions);
  }
  const wanted = exportName ? `a function "${exportName}"` : "a function by default";
  const hint = functions.length > 0 ? `; set the entry point to one of: ${functions.map((name) => entryPointOf(code, file, name)).join(", ")}` : "";
  throw new LoadError(`${file} does not export ${wanted}${hint}`);
}

/**
 * A class is a function too, but each call of it throws.
 * @param {unknown} value
 */
function isCallable(value) {
  return typeof value === "function" && !/^class[\s{]/.test(Function.prototype.toString.call(value));
}

module.exports = { Loader };
