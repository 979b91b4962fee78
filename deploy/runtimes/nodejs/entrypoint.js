// Finds the file and the export that an entry point names.
const fs = require("node:fs");
const path = require("node:path");
const { visibleNames } = require("./package");
const { LoadError } = require("./traces");

const EXTENSIONS = [".js", ".mjs", ".cjs"];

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
  for (const root of code.roots) {
    const entry = entryPoint ? namedEntry(root, entryPoint) : defaultEntry(root, visibleNames(root));
    if (entry) return entry;
  }
  const problem = entryPoint
    ? `no file matches the entry point "${entryPoint}"`
    : "no entry point is set, and there is no lone source file, package.json main, index.js or main.js";
  throw new LoadError(`${problem}; the package holds: ${visibleNames(code.folder).slice(0, 20).join(", ") || "nothing"}`);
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

/**
 * @param {string} root
 * @param {string[]} names
 * @returns {Entry | undefined}
 */
function defaultEntry(root, names) {
  const sources = names.filter((name) => isSource(name) && isFile(path.join(root, name)));
  const main = names.includes("package.json") ? readMain(path.join(root, "package.json")) : undefined;
  const file = [main, "index", "main", sources.length === 1 ? sources[0] : undefined]
    .map((name) => typeof name === "string" && findSource(root, name))
    .find(Boolean);
  return file ? { file, exportName: "" } : undefined;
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

/** @param {string} name */
function isSource(name) {
  return EXTENSIONS.includes(path.extname(name));
}

/** @param {string} file */
function isFile(file) {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

module.exports = { resolveEntry };
