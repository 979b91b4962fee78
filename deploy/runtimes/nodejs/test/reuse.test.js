const assert = require("node:assert/strict");
const { execFile, execFileSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { test } = require("node:test");
const { promisify } = require("node:util");
const { RECORD, digestInputs, whyNotReusable } = require("../builder/reuse");
const { scratch, write } = require("./runtime");

// Serves the package "word" as a tarball, and calls onRequest before each answer.
async function serveWord(t, onRequest, scripts = {}) {
  const manifest = JSON.stringify({ name: "word", version: "1.0.0", bin: "index.js", scripts });
  const folder = write(scratch(t), { "package/package.json": manifest, "package/index.js": "" });
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: folder });
  const server = http.createServer((_request, response) => {
    onRequest();
    response.end(tarball);
  });
  t.after(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}/word.tgz`;
}

// Builds the code, with a copy of an earlier result beside it if one is given.
async function build(t, code, earlier) {
  const directory = scratch(t);
  const source = write(path.join(directory, "source"), code);
  const target = path.join(directory, "deploy");
  if (earlier) fs.cpSync(earlier, `${source}.cache`, { recursive: true, verbatimSymlinks: true });
  const env = { ...process.env, SRC_PKG: source, DEPLOY_PKG: target };
  const { stdout } = await promisify(execFile)(path.join(__dirname, "../builder/build"), { env });
  assert.equal(fs.readFileSync(`${source}.log`, "utf8"), stdout);
  return { target, stdout };
}

test("a change of code alone reuses the dependencies, and nothing else of the earlier result", async (t) => {
  let downloads = 0;
  const manifest = JSON.stringify({ dependencies: { word: await serveWord(t, () => downloads++) } });
  const first = await build(t, { "old/package.json": manifest, "old/secret.js": "" });
  assert.match(first.stdout, /npm http fetch GET 200/);

  downloads = 0;
  const second = await build(t, { "package.json": manifest, "index.js": "" }, first.target);
  const third = await build(t, { "new/package.json": `\ufeff${manifest}\r\n`, "new/index.js": "" }, second.target);
  assert.equal(downloads, 0);
  assert.match(third.stdout, /^reused the dependencies/);
  assert.deepEqual(fs.readdirSync(second.target).sort(), [RECORD, "index.js", "node_modules", "package.json"]);
  assert.equal(fs.readlinkSync(path.join(third.target, "new/node_modules/.bin/word")), "../word/index.js");

  const bundled = await build(t, { "package.json": manifest, "node_modules/.mine": "", [RECORD]: "{}" }, second.target);
  assert.match(bundled.stdout, /again: the source has its own node_modules/);
  assert.ok(!fs.existsSync(path.join(bundled.target, RECORD)));

  fs.writeFileSync(path.join(second.target, "node_modules/word/index.js"), "damaged");
  const repaired = await build(t, { "package.json": manifest }, second.target);
  assert.equal(fs.readFileSync(path.join(repaired.target, "node_modules/word/index.js"), "utf8"), "");
});

test("a reused dependency's install script sees the new code", async (t) => {
  let downloads = 0;
  const word = await serveWord(t, () => downloads++, { postinstall: 'cp "$INIT_CWD/schema.txt" generated.txt' });
  const manifest = JSON.stringify({ dependencies: { word } });
  const first = await build(t, { "package.json": manifest, "schema.txt": "old" });

  downloads = 0;
  const second = await build(t, { "package.json": manifest, "schema.txt": "new" }, first.target);
  assert.equal(downloads, 0);
  assert.equal(fs.readFileSync(path.join(second.target, "node_modules/word/generated.txt"), "utf8"), "new");
});

test("all that npm reads is among the inputs, and no more", (t) => {
  const manifest = { version: "1.0.0", dependencies: { word: "^1" } };
  const lock = (own, word) => JSON.stringify({ version: own, packages: { "": { version: own }, "node_modules/word": { version: word } } });
  const digest = (fields, files) =>
    digestInputs(write(scratch(t), { "package-lock.json": lock("1.0.0", "1.0.0"), ...files }), { ...manifest, ...fields });
  const before = digest();

  assert.equal(digest({ version: "2.0.0", main: "a.js", scripts: { test: "x" } }, { "package-lock.json": lock("2.0.0", "1.0.0"), "a.js": "" }), before);
  for (const fields of [{ dependencies: { word: "^2" } }, { overrides: { word: "1.1.0" } }, { scripts: { prepare: "x" } }]) {
    assert.notEqual(digest(fields), before, JSON.stringify(fields));
  }
  for (const files of [{ "package-lock.json": lock("1.0.0", "1.1.0") }, { "package-lock.json": "{" }, { ".npmrc": "" }, { "yarn.lock": "" }]) {
    assert.notEqual(digest({}, files), before, JSON.stringify(files));
  }
  process.env.NPM_CONFIG_TAG = "next";
  t.after(() => delete process.env.NPM_CONFIG_TAG);
  assert.notEqual(digest(), before);
});

test("what may hold some of the source is not reused", (t) => {
  const why = (manifest, word, files) =>
    whyNotReusable(write(scratch(t), { "package.json": "{}", "node_modules/.package-lock.json": JSON.stringify({ packages: { word } }), ...files }), manifest);
  assert.equal(why({ scripts: { start: "x" } }, { resolved: "https://registry.example.com/word.tgz" }), undefined);
  assert.match(why({}, { link: true }), /word comes from a local path/);
  assert.match(why({}, { resolved: "file:word.tgz" }), /word comes from a local path/);
  assert.match(why({ workspaces: ["lib/*"] }, {}), /workspaces/);
  assert.match(why({ scripts: { postinstall: "x" } }, {}), /the script postinstall/);
  assert.equal(why({ scripts: { postinstall: "x" } }, {}, { ".npmrc": "ignore-scripts=true" }), undefined);
});
