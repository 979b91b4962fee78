// Finds the file and the export that an entry point names.
const fs = require("node:fs");
const path = require("node:path");
const { findMainFile, noHandlerError, ownSources } = require("./obvious");
const { EXTENSIONS, isFile, isSource, visibleNames } = require("./package");
const { LoadError } = require("./traces");

/** @typedef {{file: string, exportName: string}} Entry */

/**
 * @param {import("./package").Package} code
 * @param {string} entryPoint
 * @returns {Entry}
 */
function resolveEntry(code, entryPoint) {
  if (code.isLoneFile) {
    return { file: code.path, exportName: isSource(entryPoint) ? "" : splitExport(entryPoint).exportName };
  }
  if (!entryPoint) return { file: defaultFile(code), exportName: "" };
  for (const root of code.roots) {
    const entry = namedEntry(root, entryPoint);
    if (entry) return entry;
  }
  throw new LoadError(`no file matches the entry point "${entryPoint}"; the package holds: ${code.summary}`);
}

/** @param {string} file a package.json */
function readMain(file) {
  const content = fs.readFileSync(file);
  if (content.includes(0)) throw new LoadError(`${file} is saved as UTF-16; save it as UTF-8`);
  try {
    return JSON.parse(new TextDecoder().decode(content))?.main;
  } catch (error) {
    throw new LoadError(`${file} is not valid JSON: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * @param {string} root
 * @param {string} entryPoint
 * @returns {Entry | undefined}
 */
function namedEntry(root, entryPoint) {
  const wholeName = findSource(root, entryPoint);
  if (wholeName) return { file: wholeName, exportName: "" };
  const { fileName, exportName } = splitExport(entryPoint);
  const file = findSource(root, fileName);
  return file ? { file, exportName } : undefined;
}

/** @param {import("./package").Package} code */
function defaultFile(code) {
  for (const root of code.roots) {
    const main = visibleNames(root).includes("package.json") ? readMain(path.join(root, "package.json")) : undefined;
    const file = [main, "index", "main"].map((name) => typeof name === "string" && findSource(root, name)).find(Boolean);
    if (file) return file;
  }
  const file = findMainFile(ownSources(code));
  if (!file) throw noHandlerError(code);
  return file;
}

/** @param {string} entryPoint */
function splitExport(entryPoint) {
  const suffix = path.extname(entryPoint);
  return { fileName: entryPoint.slice(0, entryPoint.length - suffix.length), exportName: suffix.slice(1) };
}

/**
 * @param {string} root
 * @param {string} name
 */
function findSource(root, name) {
  const suffixes = [...EXTENSIONS, "", ...EXTENSIONS.map((extension) => `/index${extension}`)];
  return suffixes.map((suffix) => path.join(root, name + suffix)).find(isFile);
}

module.exports = { resolveEntry };
