// Describes errors in the user's terms: the package's files and frames, without those of Node and of this runtime.
const fs = require("node:fs");
const { fileURLToPath } = require("node:url");
const util = require("node:util");
const vm = require("node:vm");

/** @typedef {import("./package").Package} Package */
/** @typedef {{file: string, line?: number}} Location */

/** A load failure whose message says it all. */
class LoadError extends Error {}

const FRAME = /^\s+at /;
// How V8 begins the stack of a syntax error: the file and line, the line's text, and a pointer into it.
const SOURCE_EXCERPT = /^(?<file>(?:file:\/\/)?\/.*):(?<line>\d+)\n(?<excerpt>[^]*?)\n+(?=\w*Error)/;
// First bytes for which Node would only say "Invalid or unexpected token".
/** @type {[RegExp, string][]} */
const NOT_SOURCE = [
  [/^(\xff\xfe|\xfe\xff)/, "is saved as UTF-16; save it as UTF-8"],
  [/^PK\x03\x04/, "is a zip archive; turn off keeparchive in the environment"], // eslint-disable-line no-control-regex
];

/**
 * @param {unknown} error
 * @param {Package | undefined} code
 */
function describeError(error, code) {
  const text = withoutOurFrames(typeof error === "string" ? error : util.inspect(error));
  return code?.relativize(text) ?? text;
}

/**
 * The message begins with the file and the line at fault.
 * @param {unknown} error
 * @param {Package} code
 * @param {string} entryFile stands in if the error names no file
 */
function describeLoadError(error, code, entryFile) {
  if (error instanceof LoadError) return code.relativize(error.message);
  if (!(error instanceof Error)) return code.relativize(`${entryFile}: it threw ${util.inspect(error)}`);
  if (error instanceof SyntaxError) addSourceLocation(error);

  let text = withoutOurFrames(error.stack?.includes(error.message) ? error.stack : `${error}\n${error.stack ?? ""}`);
  const excerpt = SOURCE_EXCERPT.exec(text);
  /** @type {Location | undefined} */
  let location;
  if (excerpt?.groups) {
    location = { file: toPath(excerpt.groups.file), line: Number(excerpt.groups.line) };
    const [cause, ...frames] = text.slice(excerpt[0].length).split("\n");
    // A bundle can be all on one line.
    text = [cause, ...(excerpt.groups.excerpt.length <= 400 ? [excerpt.groups.excerpt] : []), ...frames].join("\n");
  }
  location ??= failedImport(error) ?? ownFrame(text, code) ?? { file: entryFile };

  const start = error instanceof SyntaxError ? read(location.file).toString("latin1", 0, 4) : "";
  const notSource = NOT_SOURCE.find(([pattern]) => pattern.test(start));
  if (notSource) return code.relativize(`${location.file} ${notSource[1]}`);
  if (error.cause !== undefined) text += `\ncaused by ${describeError(error.cause, code)}`;
  return code.relativize(`${location.file}${location.line ? `:${location.line}` : ""}: ${text.trimEnd()}`);
}

/** @param {string} text */
function withoutOurFrames(text) {
  const isOurs = (/** @type {string} */ line) =>
    /[ (]node:|\(<anonymous>\)|\(index \d+\)/.test(line) || (line.includes(`${__dirname}/`) && !line.includes(`${__dirname}/node_modules/`));
  const kept = [];
  for (const line of text.split("\n")) {
    if (!(FRAME.test(line) || line.startsWith("- /")) || !isOurs(line)) kept.push(line);
    // The last frame is followed by the error's own properties.
    else if (/( \{|,)$/.test(line)) kept[kept.length - 1] += line.endsWith(",") ? "," : " {";
  }
  return kept.join("\n");
}

/**
 * The innermost frame in the user's own code, or else in the package's dependencies.
 * @param {string} stack
 * @param {Package} code
 * @returns {Location | undefined}
 */
function ownFrame(stack, code) {
  const frames = [...stack.matchAll(/^\s+at (?:.*? \(|async )?((?:file:\/\/)?\/.*):(\d+):\d+\)?$/gm)]
    .map(([, file, line]) => ({ file: toPath(file), line: Number(line) }))
    .filter(({ file }) => code.holds(file));
  return frames.find(({ file }) => !file.slice(code.path.length).includes("/node_modules/")) ?? frames[0];
}

/**
 * Node names the file whose import failed, but not the line.
 * @param {Error} error
 * @returns {Location | undefined}
 */
function failedImport({ message }) {
  const [, wanted, importer] = /'(.*)'.* imported from (\/.*)/.exec(message) ?? [];
  if (!importer) return undefined;
  const name = wanted.slice(wanted.lastIndexOf("/") + 1);
  const lines = read(importer).toString().split("\n");
  return { file: importer, line: lines.findIndex((line) => line.split(/["'/]/).includes(name)) + 1 };
}

/** @param {string} name a path or a URL */
function toPath(name) {
  return name.startsWith("file:") ? fileURLToPath(name) : name;
}

/** @param {string} file */
function read(file) {
  return fs.statSync(file, { throwIfNoEntry: false })?.isFile() ? fs.readFileSync(file) : Buffer.alloc(0);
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

module.exports = { LoadError, describeError, describeLoadError };
