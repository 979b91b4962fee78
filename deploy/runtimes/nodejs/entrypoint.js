// Finds the file and the export that an entry point names.
const fs = require("node:fs");
const path = require("node:path");

const EXTENSIONS = [".js", ".mjs", ".cjs"];

/** @typedef {{file: string, exportName: string}} Entry */

/**
 * @param {string} filepath a lone source file, or an unpacked archive
 * @param {string} entryPoint
 * @returns {Entry}
 */
function resolveEntry(filepath, entryPoint) {
  if (fs.statSync(filepath).isFile()) {
    return { file: filepath, exportName: isSource(entryPoint) ? "" : splitExport(entryPoint).exportName };
  }
  for (let root = filepath; ; ) {
    const names = fs.readdirSync(root).filter((name) => !name.startsWith(".") && name !== "__MACOSX");
    const entry = entryPoint ? namedEntry(root, entryPoint) : defaultEntry(root, names);
    if (entry) return entry;
    // Zipping a folder, rather than its contents, puts everything one level down.
    if (names.length !== 1 || !fs.lstatSync(path.join(root, names[0])).isDirectory()) {
      const problem = entryPoint
        ? `no file matches the entry point "${entryPoint}"`
        : "no entry point is set, and there is no lone source file, package.json main, index.js or main.js";
      throw new Error(`${problem}; the package holds: ${names.slice(0, 20).join(", ") || "nothing"}`);
    }
    root = path.join(root, names[0]);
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
  const main = names.includes("package.json") ? require(path.join(root, "package.json")).main : undefined;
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
