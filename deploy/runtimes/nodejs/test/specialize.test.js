const assert = require("node:assert/strict");
const { test } = require("node:test");
const { serve, start } = require("./runtime");

const handler = (body) => `async () => ({ status: 200, body: "${body}" })`;
const right = `module.exports = ${handler("right")};`;
const wrong = `module.exports = ${handler("wrong")};`;

for (const [name, code, entryPoint] of [
  ["a lone file", right, ""],
  ["a lone file, bare name", right, "hello"],
  ["a lone file, named export", `exports.run = ${handler("right")};`, "hello.run"],
  ["a lone ES module", `await null; export default ${handler("right")};`, ""],
  ["a compiled default export", `exports.__esModule = true; exports.default = ${handler("right")};`, ""],
  ["a byte order mark, a #! line and CRLF", `\ufeff#!/usr/bin/env node\r\n${right}\r\n`, ""],
  ["a bare name", { "a.js": right, "index.js": wrong }, "a"],
  ["a file name", { "a.js": right, "index.js": wrong }, "a.js"],
  ["file.export", { "lib/a.js": `module.exports = Object.freeze({ run: ${handler("right")} });` }, "lib/a.run"],
  ["an ES module's export", { "a.mjs": `export const run = ${handler("right")};` }, "a.run"],
  ["the only file", { "a.js": right, "README.md": "", "._a.js": "\0" }, ""],
  ["package.json main", { "package.json": '\ufeff{"main":"lib/a"}', "lib/a.js": right, "index.js": wrong }, ""],
  ["index before main", { "index.cjs": right, "main.js": wrong }, ""],
  ["main.js", { "main.js": right, "a.js": wrong }, ""],
  ["an enclosing folder", { "my app/a.js": right, "__MACOSX/my app/._a.js": "\0", ".DS_Store": "\0" }, "a"],
]) {
  test(`loads ${name}`, async (t) => {
    const runtime = await serve(t, code, entryPoint);
    assert.equal((await runtime.call()).body, "right");
  });
}

for (const [name, code, entryPoint, message] of [
  ["a syntax error", "\nmodule.exports = aasync function() {}", "", /^the function's file:2: SyntaxError: .*\nmodule.exports = aasync.*\n +\^/],
  ["an imported ES module's syntax error", { "index.mjs": "import './é b.mjs'", "é b.mjs": "\nlet = = 1" }, "", /^é b\.mjs:2: SyntaxError/],
  ["an ES module's exception", { "index.mjs": "import './lib/b.mjs'", "lib/b.mjs": "\nnull.a" }, "", /^lib\/b\.mjs:2: TypeError.*\n +at lib\/b\.mjs:2/],
  ["a missing module", "\nrequire('absent')", "", /^the function's file:2: Error: Cannot find module 'absent'/],
  ["a missing import", "\nimport 'absent'", "", /^the function's file:2: .*Cannot find package 'absent'/],
  ["a dependency's exception", { "index.js": "\nrequire('a')", "node_modules/a.js": "null.a" }, "", /^index\.js:2: TypeError.*\n.*node_modules\/a\.js:1/],
  ["malformed JSON", "\nJSON.parse('{')", "", /^the function's file:2: SyntaxError: .*JSON/],
  ["a thrown string", "throw 'no'", "", /^the function's file: it threw 'no'/],
  ["process.exit", "\nprocess.exit(3)", "", /^the function's file:2: .*process\.exit\(3\)/],
  ["a malformed package.json", { "package.json": "{", "index.js": right }, "", /^package\.json is not valid JSON/],
  ["a missing file", { "a.js": right }, "b.run", /no file matches the entry point "b\.run".*a\.js/],
  ["a missing export", { "a.js": "exports.go = () => {}" }, "a.run", /does not export a function "run".*: a\.go/],
  ["an export that is no function", { "a.js": "exports.run = {}" }, "a.run", /^a\.js does not export a function "run"/],
  ["a name that a module lacks", { "index.mjs": "\nimport { absent } from './a.mjs'", "a.mjs": "" }, "", /^index\.mjs:2: SyntaxError.*absent/],
  ["a missing file of its own", { "index.mjs": "\nimport './absent.js'" }, "", /^index\.mjs:2: .*Cannot find module 'absent\.js'/],
  ["UTF-16", Buffer.from(`\ufeff${right}`, "utf16le"), "", /^the function's file is saved as UTF-16/],
]) {
  test(`reports ${name}, each time the agent asks`, async (t) => {
    const runtime = await start(t);
    for (let attempt = 0; attempt < 2; attempt++) {
      const { status, body } = await runtime.specialize(code, entryPoint);
      assert.equal(status, 500);
      assert.match(body, message);
      assert.doesNotMatch(body, /node:internal|loader\.js|deployarchive|attempt=/);
    }
    assert.equal((await runtime.call()).status, 503);
  });
}

test("of two specialize calls that race, one loads", async (t) => {
  const runtime = await start(t);
  const replies = await Promise.all([1, 2].map(() => runtime.specialize(`await null; export default ${handler("right")};`)));
  assert.deepEqual(replies.map(({ status }) => status).sort(), [202, 400]);
  assert.equal((await runtime.specialize(wrong, "", "uid-1")).status, 400);
  assert.equal((await runtime.call()).body, "right");
});

test("a file that failed to load is read again", async (t) => {
  for (const mended of [right, `export default ${handler("right")};`]) {
    const runtime = await start(t);
    assert.equal((await runtime.specialize(`${mended} null.a;`)).status, 500);
    assert.equal((await runtime.specialize(mended, "a.absent")).status, 500);
    assert.equal((await runtime.specialize(mended)).status, 202);
  }
});

test("the stock image's packages need no bundling, and the function's own win", async (t) => {
  const stock = ["body-parser", "co", "express", "minimist", "morgan", "mz/fs", "request", "request-promise-native", "underscore", "ws"];
  const runtime = await serve(t, {
    "index.mjs": `
      import _ from "underscore"; import co from "co"; import required from "./required.cjs";
      export default () => [_.last([1, 2]), co, required];`,
    "required.cjs": `${JSON.stringify(stock)}.forEach((name) => require(name)); module.exports = require("co");`,
    "node_modules/co/index.js": "module.exports = 'own';",
  });
  assert.equal((await runtime.call()).body, '[2,"own","own"]');
});

test("a shared pod dispatches by UID, and replaces a function with all its modules", async (t) => {
  const runtime = await start(t);
  const code = (word) => ({
    "index.mjs": "import word from './word.mjs'; export default () => ({ body: word });",
    "word.mjs": `export default ${word};`,
  });
  const call = (uid) => runtime.call("/", { headers: { "X-Fission-Function-Uid": uid } });
  await runtime.specialize(code("'a1'"), "", "a");
  await runtime.specialize(code("'b1'"), "", "b");
  assert.equal((await runtime.specialize(code("="), "", "a")).status, 500);
  assert.equal((await call("a")).body, "a1");
  await runtime.specialize(code("'a2'"), "", "a");
  assert.deepEqual([(await call("a")).body, (await call("b")).body], ["a2", "b1"]);
  assert.equal((await call("c")).status, 503);
  assert.equal((await runtime.specialize(right)).status, 400);
});
