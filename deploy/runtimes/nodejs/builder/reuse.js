// Takes node_modules from an earlier build's result, if installing again would have the same inputs.
//
// A build that may be reused leaves a record at the top of its result. Fission then unpacks that result beside a later source.
const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { ignoresScripts } = require("./npm");

const RECORD = ".fission-dependencies.json";

// What `npm install` reads of package.json. It resolves devDependencies too, before it leaves them out.
const FIELDS = [
  "dependencies", "optionalDependencies", "peerDependencies", "peerDependenciesMeta", "devDependencies", "bundleDependencies",
  "bundledDependencies", "acceptDependencies", "overrides", "workspaces", "engines", "devEngines", "os", "cpu", "libc",
];
// The scripts of package.json that it runs.
const INSTALL_SCRIPT = /^((pre|post)?(install|prepare|dependencies)|prepublish)$/;
// The other files that it reads. With a binding.gyp it compiles the source.
const FILES = ["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", ".npmrc", "binding.gyp"];

/** @typedef {Record<string, any>} Manifest */

/** @param {string} file */
function readJSON(file) {
  return JSON.parse(new TextDecoder().decode(fs.readFileSync(file)));
}

/**
 * Returns what counts of one of FILES. A lock file repeats the project's own name and version, which do not.
 * @param {string} file
 */
function relevantContent(file) {
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) return null;
  try {
    const lock = readJSON(file);
    for (const project of [lock, lock.packages[""]]) Object.assign(project, { name: "", version: "" });
    return lock;
  } catch {
    return fs.readFileSync(file, "base64");
  }
}

/** @param {Manifest} manifest */
function installScripts(manifest) {
  return Object.keys(manifest.scripts ?? {}).filter((name) => INSTALL_SCRIPT.test(name));
}

/**
 * Returns a digest of all that decides what npm installs. It must be taken before npm runs, which writes the lock file.
 * @param {string} root
 * @param {Manifest} manifest
 */
function digestInputs(root, manifest) {
  const inputs = [
    FIELDS.map((field) => manifest[field]),
    installScripts(manifest),
    FILES.map((name) => relevantContent(path.join(root, name))),
    Object.entries(process.env).filter(([name]) => /^npm_config_/i.test(name)).sort(),
    [process.version, process.platform, process.arch],
  ];
  return createHash("sha256").update(JSON.stringify(inputs)).digest("hex");
}

/**
 * Returns a digest of a folder's files and links, which tells if anything has changed them since they were installed.
 * @param {string} folder
 */
function digestTree(folder) {
  const hash = createHash("sha256");
  const entries = fs.readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => !entry.isDirectory());
  const names = entries.map((entry) => path.relative(folder, path.join(entry.parentPath, entry.name))).sort();
  for (const name of names) {
    const file = path.join(folder, name);
    const content = fs.lstatSync(file).isFile() ? fs.readFileSync(file) : fs.readlinkSync(file, "buffer");
    hash.update(`${name}\0${content.length}\0`).update(content);
  }
  return hash.digest("hex");
}

/**
 * Returns npm's own account of what it has put in node_modules, or undefined if it has left none.
 * @param {string} root
 * @returns {[string, {link?: boolean, resolved?: string, hasInstallScript?: boolean}][] | undefined}
 */
function installedPackages(root) {
  const account = path.join(root, "node_modules/.package-lock.json");
  return fs.existsSync(account) ? Object.entries(readJSON(account).packages) : undefined;
}

/**
 * Reports whether a dependency has an install script. That can read the source: Prisma's generates code from it.
 * @param {string} root
 */
function hasInstallScripts(root) {
  return installedPackages(root)?.some(([, { hasInstallScript }]) => hasInstallScript) ?? false;
}

/**
 * Says how the source's other files may have got into what npm has just installed, or returns undefined.
 * @param {string} root
 * @param {Manifest} manifest
 */
function whyNotReusable(root, manifest) {
  const installed = installedPackages(root);
  if (!installed) return "npm did not list what it has installed";

  const local = installed.find(([, { link, resolved }]) => link || /^(git\+)?file:/.test(resolved ?? ""));
  if (local) return `${local[0]} comes from a local path`;
  if (manifest.workspaces) return "package.json has workspaces";
  const [scripted] = [
    ...installScripts(manifest).map((name) => `package.json has the script ${name}`),
    ...(fs.existsSync(path.join(root, "binding.gyp")) ? ["the source has a binding.gyp"] : []),
  ];
  return scripted && !ignoresScripts(root) ? `${scripted}, which may read the code` : undefined;
}

/**
 * Notes in the result from which inputs its node_modules were installed.
 * @param {string} target
 * @param {string} root
 * @param {string} inputs
 */
function record(target, root, inputs) {
  const content = { inputs, root: path.relative(target, root), installed: digestTree(path.join(root, "node_modules")) };
  fs.writeFileSync(path.join(target, RECORD), JSON.stringify(content));
}

/**
 * Moves node_modules from the earlier result into root, if they stem from the same inputs, and reports whether it has.
 * @param {string} earlier
 * @param {string} root
 * @param {string} inputs
 */
function reuse(earlier, root, inputs) {
  try {
    const recorded = readJSON(path.join(earlier, RECORD));
    const modules = path.join(earlier, recorded.root, "node_modules");
    if (recorded.inputs !== inputs || recorded.installed !== digestTree(modules)) return false;
    fs.renameSync(modules, path.join(root, "node_modules"));
    return true;
  } catch {
    // An earlier result that is missing or broken only means an install.
    return false;
  }
}

module.exports = { RECORD, digestInputs, hasInstallScripts, record, reuse, whyNotReusable };
