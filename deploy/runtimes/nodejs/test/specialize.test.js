const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { test } = require("node:test");
const { serve, start, write } = require("./runtime");

const handler = (body) => `async () => ({ status: 200, body: "${body}" })`;
const right = `module.exports = ${handler("right")};`;
const wrong = `module.exports = ${handler("wrong")};`;

for (const [name, code, entryPoint] of [
  ["a lone file", right, ""],
  ["a lone file, bare name", right, "hello"],
  ["a lone file, named export", `exports.run = ${handler("right")};`, "hello.run"],
  ["a lone ES module", `await null; export default ${handler("right")};`, ""],
  ["a compiled default export", `exports.__esModule = true; exports.default = ${handler("right")};`, ""],
  ["a byte order mark", `\ufeff${right}\r\n`, ""],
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
  ["a syntax error", "\nmodule.exports = aasync function() {}", "", /deployarchive:2\n[^]*SyntaxError/],
  ["an imported ES module's syntax error", { "index.mjs": "import './b.mjs'", "b.mjs": "\nlet = = 1" }, "", /b\.mjs:2\n[^]*SyntaxError/],
  ["a missing module", "\nrequire('absent')", "", /Cannot find module 'absent'[^]*deployarchive:2/],
  ["a missing import", "import 'absent'", "", /Cannot find package 'absent' imported from .*deployarchive/],
  ["an exception", "\nJSON.parse('{')", "", /SyntaxError: .*JSON[^]*deployarchive:2/],
  ["a thrown string", "throw 'no'", "", /it threw 'no'/],
  ["process.exit", "\nprocess.exit(3)", "", /process\.exit\(3\)[^]*deployarchive:2/],
  ["a missing file", { "a.js": right }, "b.run", /no file matches the entry point "b\.run".*a\.js/],
  ["a missing export", { "a.js": "exports.go = () => {}" }, "a.run", /does not export a function "run".*: go/],
  ["no default entry point", { "a.js": right, "b.js": right }, "", /no entry point is set.*a\.js, b\.js/],
  ["UTF-16", Buffer.from(`\ufeff${right}`, "utf16le"), "", /UTF-16/],
]) {
  test(`reports ${name}, each time the fetcher asks`, async (t) => {
    const runtime = await start(t);
    for (let attempt = 0; attempt < 2; attempt++) {
      const { status, body } = await runtime.specialize(code, entryPoint);
      assert.equal(status, 500);
      assert.match(body, message);
      assert.doesNotMatch(body, /node:internal|loader\.js/);
    }
    assert.equal((await runtime.call()).status, 503);
  });
}

test("version 1 specializes once, also when calls race", async (t) => {
  const runtime = await start(t);
  assert.match((await runtime.call()).body, /not specialized/);
  write(`${runtime.directory}/user`, right);
  const replies = await Promise.all([1, 2].map(() => runtime.call("/specialize", { method: "POST" })));
  assert.deepEqual(replies.map(({ status }) => status).sort(), [202, 400]);
  assert.equal((await runtime.specialize(wrong, "", "uid-1")).status, 400);
  assert.equal((await runtime.call()).body, "right");
});

test("refuses a specialize call that is malformed or not the fetcher's", async (t) => {
  const runtime = await start(t);
  for (const body of ["", "{", "[]", '{"filepath":1}']) {
    assert.equal((await runtime.call("/v2/specialize", { method: "POST", body })).status, 400, body);
  }
  for (const path of ["/specialize", "/v2/specialize"]) {
    const request = http.request(runtime.url + path, { method: "POST", localAddress: "127.0.0.6", agent: false });
    const [response] = await once(request.end(), "response");
    assert.equal(response.resume().statusCode, 403);
  }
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
