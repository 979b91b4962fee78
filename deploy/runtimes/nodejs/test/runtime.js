// Starts the real server and talks to it as the agent and the router do.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

function scratch(t) {
  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "runtime-test-"));
  t.after(() => fs.rmSync(directory, { recursive: true, force: true }));
  return directory;
}

// The code is one file's contents, or an object of them by path.
function write(target, code) {
  const files = code.constructor === Object ? code : { "": code };
  for (const [name, contents] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(target, name)), { recursive: true });
    fs.writeFileSync(path.join(target, name), contents);
  }
  return target;
}

async function start(t, env = {}) {
  const directory = scratch(t);
  const child = spawn(process.execPath, [path.join(__dirname, "../server.js")], {
    env: { PORT: "0", V1_CODE_PATH: path.join(directory, "user"), TMPDIR: directory, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  t.after(() => child.kill("SIGKILL"));
  let log = "";
  child.stdout.on("data", (chunk) => (log += chunk));
  async function logged(pattern) {
    const signal = AbortSignal.timeout(30_000);
    while (!pattern.test(log)) await once(child.stdout, "data", { signal }).catch(() => assert.match(log, pattern));
    return pattern.exec(log);
  }
  const [, port] = await logged(/listening on port (\d+)/);
  const url = `http://127.0.0.1:${port}`;

  async function call(target = "/", options = {}) {
    const response = await fetch(url + target, options);
    return { status: response.status, body: await response.text(), headers: response.headers };
  }
  function specialize(code, functionName = "", sharedUid = undefined) {
    const filepath = write(path.join(directory, sharedUid ? `${sharedUid}-revision` : "deployarchive"), code);
    const body = JSON.stringify({ filepath, functionName, FunctionMetadata: { uid: sharedUid ?? "uid" } });
    return call("/v2/specialize", { method: "POST", body });
  }
  return { child, directory, url, logged, call, specialize };
}

async function serve(t, code, functionName, env) {
  const runtime = await start(t, env);
  const { status, body } = await runtime.specialize(code, functionName);
  assert.equal(status, 202, body);
  return runtime;
}

module.exports = { scratch, write, start, serve };
