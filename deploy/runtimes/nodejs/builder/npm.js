// Runs npm.
const { spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");
const { say } = require("./output");

// By its own defaults npm is silent until it ends, and waits for a dead registry for a quarter of an hour.
const DEFAULTS = {
  npm_config_loglevel: "http",
  npm_config_fetch_timeout: "15000",
  npm_config_fetch_retries: "2",
  npm_config_fetch_retry_mintimeout: "1000",
  npm_config_fetch_retry_maxtimeout: "3000",
};

// This is longer than from the first to the last failure of one download, which may be that of an optional dependency.
const MAX_OUTAGE_MS = 40_000;

/**
 * Returns a function that takes each line of npm's output, and reports whether the registry is to be given up. npm itself
 * would first use up its retries on every other package, which takes many minutes if each waits for a timeout.
 * @param {() => number} now
 */
function watchForOutage(now = () => performance.now()) {
  /** @type {number | undefined} */
  let failingSince;
  return (/** @type {string} */ line) => {
    if (/^npm http fetch \w+ [1-4]\d\d /.test(line)) failingSince = undefined;
    if (!/^npm http fetch .* attempt \d+ failed/.test(line)) return false;
    failingSince ??= now();
    return now() - failingSince >= MAX_OUTAGE_MS;
  };
}

/** Returns the build's variables, with those of DEFAULTS that it lacks. npm reads their names in any case. */
function environment() {
  const given = new Set(Object.keys(process.env).map((name) => name.toLowerCase()));
  return { ...Object.fromEntries(Object.entries(DEFAULTS).filter(([name]) => !given.has(name))), ...process.env };
}

/**
 * Installs the dependencies of the package.json in that folder, or with "rebuild" only runs their install scripts again.
 * @param {"install" | "rebuild"} command
 * @param {string} root
 */
async function run(command, root) {
  // The image has no writable home, and one package's downloads are not left for the next.
  const cache = fs.mkdtempSync(path.join(os.tmpdir(), "npm-"));
  try {
    const flags = ["--omit=dev", "--no-audit", "--no-fund", "--no-update-notifier", `--cache=${cache}`];
    const npm = spawn("npm", [command, ...flags], { cwd: root, env: environment(), stdio: ["ignore", "pipe", "pipe"] });
    const isOutage = watchForOutage();
    for (const input of [npm.stdout, npm.stderr]) {
      readline.createInterface({ input }).on("line", (line) => {
        say(line);
        if (isOutage(line)) npm.kill("SIGKILL");
      });
    }
    const [status, signal] = await once(npm, "close");
    if (npm.killed) throw new Error(`npm cannot reach its registry: every request has failed for ${MAX_OUTAGE_MS / 1000} s`);
    if (status !== 0) throw new Error(`npm ${command} ended with ${status ?? signal}`);
  } finally {
    fs.rmSync(cache, { recursive: true, force: true });
  }
}

/**
 * Reports whether the settings for that folder keep npm from running install scripts.
 * @param {string} root
 */
function ignoresScripts(root) {
  return spawnSync("npm", ["config", "get", "ignore-scripts"], { cwd: root, encoding: "utf8" }).stdout?.trim() === "true";
}

module.exports = { ignoresScripts, run, watchForOutage };
