// Imports a function's code, and explains why it could not be imported.
const fs = require("node:fs");
const { pathToFileURL } = require("node:url");
const util = require("node:util");
const vm = require("node:vm");
const { resolveEntry } = require("./entrypoint");

// First bytes for which Node would only say "Invalid or unexpected token".
/** @type {[RegExp, string][]} */
const NOT_SOURCE = [
  [/^(\xff\xfe|\xfe\xff)/, "is saved as UTF-16; save it as UTF-8"],
  [/^PK\x03\x04/, "is a zip archive; turn off keeparchive in the environment"], // eslint-disable-line no-control-regex
];

class Loader {
  /** @type {((error: Error) => void) | undefined} */
  #abortLoad;

  /** Wraps process.exit for good, because a module may keep the reference that it saw while loading. */
  constructor() {
    const exit = process.exit.bind(process);
    process.exit = (code) => {
      if (!this.#abortLoad) return exit(code);
      const error = new Error(`process.exit(${code ?? ""}) was called while loading`);
      this.#abortLoad(error);
      throw error;
    };
  }

  /**
   * @param {string} filepath
   * @param {string} entryPoint
   * @returns {Promise<import("./functions").Handler>}
   */
  async load(filepath, entryPoint) {
    const { file, exportName } = resolveEntry(filepath, entryPoint);
    try {
      const namespace = await new Promise((resolve, reject) => {
        this.#abortLoad = reject;
        import(pathToFileURL(file).href).then(resolve, reject);
      });
      return pickExport(namespace, exportName, file);
    } catch (error) {
      const start = error instanceof SyntaxError ? fs.readFileSync(file).toString("latin1", 0, 8) : "";
      const cause = NOT_SOURCE.find(([pattern]) => pattern.test(start));
      throw cause ? new Error(`${file} ${cause[1]}`) : error;
    } finally {
      this.#abortLoad = undefined;
    }
  }
}

/**
 * @param {Record<string, any>} namespace whose default is module.exports for CommonJS
 * @param {string} exportName
 * @param {string} file
 * @returns {import("./functions").Handler}
 */
function pickExport(namespace, exportName, file) {
  const exported = namespace.default;
  // Compilers turn `export default` into exports.default.
  const candidates = exportName ? [namespace[exportName], exported?.[exportName]] : [exported, exported?.default];
  const handler = candidates.find((candidate) => typeof candidate === "function");
  if (handler) return handler;

  const all = { ...namespace, ...(typeof exported === "object" ? exported : {}) };
  const names = Object.keys(all).filter((name) => typeof all[name] === "function" && name !== "module.exports");
  const wanted = exportName ? `a function "${exportName}"` : "a function by default";
  const hint = names.length > 0 ? `; the entry point (file.export) can name: ${names.join(", ")}` : "";
  throw new Error(`${file} does not export ${wanted}${hint}`);
}

/**
 * The interpreter's message, without the frames of Node and of this runtime.
 * @param {unknown} error
 */
function describeLoadError(error) {
  if (!(error instanceof Error)) return `it threw ${util.inspect(error)}`;
  if (error instanceof SyntaxError) addSourceLocation(error);
  const isOurs = (/** @type {string} */ line) =>
    /^(\s+at|-) /.test(line) && (/[ (]node:|<anonymous>\)$/.test(line) || line.replace("(", " ").includes(` ${__dirname}/`));
  return (error.stack ?? error.message).split("\n").filter((line) => !isOurs(line)).join("\n");
}

/**
 * Node keeps the file and line of an ES module's syntax error in a private field,
 * which vm copies into the stack of any error that passes through it.
 * @param {SyntaxError} error
 */
function addSourceLocation(error) {
  const stack = error.stack;
  const filename = "rethrow";
  try {
    vm.runInNewContext("throw error", { error }, { filename });
  } catch {
    if (error.stack?.startsWith(filename)) error.stack = stack;
  }
}

module.exports = { Loader, describeLoadError };
