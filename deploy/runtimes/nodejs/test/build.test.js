const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { test } = require("node:test");
const { watchForOutage } = require("../builder/npm");
const { scratch, start, write } = require("./runtime");

function build(t, code) {
  const directory = scratch(t);
  const target = path.join(directory, "deploy");
  const env = { ...process.env, npm_config_offline: "true", SRC_PKG: write(path.join(directory, "source"), code), DEPLOY_PKG: target };
  return { target, ...spawnSync(path.join(__dirname, "../builder/build"), { env, encoding: "utf8" }) };
}

test("copies a lone file", (t) => {
  assert.equal(fs.readFileSync(build(t, "code").target, "utf8"), "code");
});

test("installs dependencies inside an enclosing folder, and keeps npm's links", async (t) => {
  const { status, stdout, target } = build(t, {
    "app/package.json": '\ufeff{"dependencies":\r\n{"word":"file:./word"}}\r\n',
    "app/index.js": "module.exports = () => require('word');",
    "app/word/package.json": '{"name":"word","version":"1.0.0","bin":"index.js"}',
    "app/word/index.js": "module.exports = 'installed';",
    "__MACOSX/._app": "",
  });
  assert.equal(status, 0, stdout);
  assert.equal(fs.readlinkSync(path.join(target, "app/node_modules/word")), "../word");
  assert.equal(fs.readlinkSync(path.join(target, "app/node_modules/.bin/word")), "../word/index.js");
  const runtime = await start(t);
  await runtime.call("/v2/specialize", { method: "POST", body: JSON.stringify({ filepath: target }) });
  assert.equal((await runtime.call()).body, "installed");
});

test("fails with the cause on stdout", (t) => {
  for (const [manifest, message] of [
    ['{"dependencies":{"a":"file:./absent.tgz"}}', /npm error.*absent\.tgz/],
    ['{\n"a": 1,\n}', /package\.json is not valid JSON: .*line 3/],
    ["[]", /package\.json must hold a JSON object/],
    [Buffer.from("\ufeff{}", "utf16le"), /package\.json is saved as UTF-16; save it as UTF-8/],
  ]) {
    const { status, stdout } = build(t, { "package.json": manifest });
    assert.equal(status, 1);
    assert.match(stdout, message);
  }
});

test("says why it installed nothing", (t) => {
  for (const [code, message] of [
    [{ "package.json.txt": "{}" }, /nothing was installed.* not package\.json\.txt/],
    [{ "README.md": "", "app/package.json": "{}" }, /nothing was installed.* not app\/package\.json/],
    [{ "package.json": '{"devDependencies":{"a":"1"}}' }, /only devDependencies/],
    [{ "index.js": "" }, /^$/],
  ]) {
    const { status, stdout } = build(t, code);
    assert.equal(status, 0);
    assert.match(stdout, message);
  }
});

test("gives up on a registry once all requests have failed for a while", () => {
  const failure = "npm http fetch GET http://registry.test/a attempt 2 failed with FETCH_ERROR";
  let seconds;
  const isOutage = watchForOutage(() => seconds * 1000);
  for (const [time, line, expected] of [
    [15, failure, false],
    [50, failure, false],
    [51, "npm http fetch GET 200 http://registry.test/b 9ms (cache miss)", false],
    [60, failure, false],
    [100, "output of an install script", false],
    [100, failure, true],
  ]) {
    seconds = time;
    assert.equal(isOutage(line), expected, `${time} s: ${line}`);
  }
});
