// Finds the obvious handler of a function that has no entry point and lacks the default one. doc/runtimes.md has the rule.
// Files are parsed to choose among them, and not run: one may be a script that empties a database.
const fs = require("node:fs");
const path = require("node:path");
const { isFile, isSource, visibleNames } = require("./package");
const { LoadError } = require("./traces");

/** @typedef {import("./package").Package} Package */

const USUAL_NAMES = ["handler", "main"];
const TEST_OR_SETTINGS = /\.(test|spec|config)\.[cm]?js$/;

/**
 * The files that may hold the handler: those at the top, or else in src. Tests and tools' settings come last.
 * @param {Package} code
 */
function ownSources(code) {
  if (code.isLoneFile) return [code.path];
  const [top, src] = [code.folder, path.join(code.folder, "src")].map(sourcesIn);
  const isOwn = (/** @type {string} */ file) => !TEST_OR_SETTINGS.test(file);
  return [top.filter(isOwn), src.filter(isOwn)].find((files) => files.length > 0) ?? top;
}

/** @param {string} folder */
function sourcesIn(folder) {
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return [];
  return visibleNames(folder).map((name) => path.join(folder, name)).filter((file) => isSource(file) && isFile(file));
}

/**
 * @param {string[]} files
 * @returns {string | undefined}
 */
function findMainFile(files) {
  if (files.length === 1) return files[0];
  const usual = files.find((file) => stem(file) === "index") ?? files.find((file) => stem(file) === "main");
  if (usual) return usual;

  const sources = [];
  for (const file of files) {
    const found = outlineOf(file);
    // The handler may be in it. Its import fails before anything runs, and reports the syntax error.
    if (!found) return file;
    sources.push({ file, ...found });
  }
  const helpers = new Set(sources.flatMap(({ file, imports }) => imports.filter((name) => name !== stem(file))));
  const isHelper = (/** @type {string} */ file) => helpers.has(stem(file));
  const likely = sources.filter(({ file, functions }) => functions.some((name) => USUAL_NAMES.includes(name) || (name === "default" && !isHelper(file))));
  const contenders = likely.length > 0 ? likely : sources.filter(({ file }) => !isHelper(file));
  return contenders.length === 1 && !isHelper(contenders[0].file) ? contenders[0].file : undefined;
}

/**
 * @param {string[]} names of all that the main file exports
 * @param {string[]} functions those of them that are functions
 */
function findObviousExport(names, functions) {
  const usual = names.filter((name) => USUAL_NAMES.includes(name));
  // An export `handler` that is no function is a mistake, and no other export takes its place.
  const contenders = usual.length > 0 ? usual.filter((name) => functions.includes(name)) : functions;
  return contenders.length === 1 ? contenders[0] : undefined;
}

/**
 * Lists the main file's functions or, if it has none, those of the other files.
 * @param {Package} code
 * @param {string} [mainFile]
 * @param {string[]} [functions] the main file's
 */
function noHandlerError(code, mainFile, functions = []) {
  const candidates = mainFile && functions.length > 0
    ? functions.map((name) => entryPointOf(code, mainFile, name))
    : ownSources(code).filter((file) => file !== mainFile).flatMap((file) => outlineOf(file)?.functions.map((name) => entryPointOf(code, file, name)) ?? []);
  if (candidates.length > 0) {
    return new LoadError(`cannot tell which function is the handler; set the entry point to one of: ${candidates.slice(0, 20).join(", ")}`);
  }
  const problem = mainFile ? `${mainFile} exports no function` : `no file at the top or in src exports a function; the package holds: ${code.summary}`;
  return new LoadError(`found no handler: ${problem}`);
}

/**
 * What to type to name an export.
 * @param {Package} code
 * @param {string} file
 * @param {string} exportName
 */
function entryPointOf(code, file, exportName) {
  const name = code.isLoneFile ? "index.js" : path.relative(code.folder, file);
  return exportName === "default" ? name : `${path.join(path.dirname(name), stem(name))}.${exportName}`;
}

/** @param {string} file */
function outlineOf(file) {
  // Slow to load, and seldom needed.
  const { outline } = require("./outline");
  const source = new TextDecoder().decode(fs.readFileSync(file));
  return outline(source, "commonjs") ?? outline(source, "module");
}

/** @param {string} file */
function stem(file) {
  return path.parse(file).name;
}

module.exports = { entryPointOf, findMainFile, findObviousExport, noHandlerError, ownSources };
