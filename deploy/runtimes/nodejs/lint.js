// Parses JavaScript files for fission-lint, which describes the protocol. Nothing in them is run.
// V8 judges the syntax, and outline.js finds the exports.
const readline = require("node:readline");
const vm = require("node:vm");
const { outline, UNKNOWN } = require("./outline");

const FILENAME = "source";
const COMMONJS_PARAMETERS = ["exports", "require", "module", "__filename", "__dirname"];
// After these errors, Node loads a file of no stated type as an ES module.
const MODULE_SYNTAX = /import statement|token 'export'|import\.meta|await is only valid|'(exports|require|module|__\w+)' has already/;

/** @typedef {"commonjs" | "module"} Format */
/** @typedef {{error: string, line?: number}} Failure */

/**
 * @param {string} source
 * @param {Format | undefined} format what the extension or package.json states
 */
function check(source, format) {
  const failure = compile(source, format ?? "commonjs");
  if (!failure) return outline(source, format ?? "commonjs") ?? UNKNOWN;
  if (format) return failure;
  const asModule = compile(source, "module");
  if (!asModule) return outline(source, "module") ?? UNKNOWN;
  return MODULE_SYNTAX.test(failure.error) ? asModule : failure;
}

/**
 * @param {string} source
 * @param {Format} format
 * @returns {Failure | undefined}
 */
function compile(source, format) {
  try {
    if (format === "module") new vm.SourceTextModule(source, { identifier: FILENAME });
    else vm.compileFunction(source, COMMONJS_PARAMETERS, { filename: FILENAME });
  } catch (error) {
    if (error instanceof RangeError) return { error: "the file is nested too deeply to compile" };
    if (!(error instanceof SyntaxError)) throw error;
    return { error: `SyntaxError: ${error.message}`, line: lineOf(error) };
  }
}

/**
 * Node keeps an ES module's error line in a private field, which vm copies into the stack of an error that passes through it.
 * @param {SyntaxError} error
 */
function lineOf(error) {
  try {
    vm.runInNewContext("throw error", { error });
  } catch {
    return Number(error.stack?.match(`^${FILENAME}:(\\d+)`)?.[1] ?? 0);
  }
}

/** @param {string} line must be out before the next file can crash the process */
function print(line) {
  return new Promise((resolve) => process.stdout.write(`${line}\n`, resolve));
}

async function main() {
  await print("ready");
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const { source, format } = JSON.parse(line);
    await print(JSON.stringify(check(Buffer.from(source, "base64").toString(), format)));
  }
}

main();
