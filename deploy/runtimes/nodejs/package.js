// Where a function's code is, and what its files are called in messages.
const fs = require("node:fs");
const path = require("node:path");
const { unescape } = require("node:querystring");

const LONE_FILE = "the function's file";
const EXTENSIONS = [".js", ".mjs", ".cjs"];

/** @param {string} folder */
function visibleNames(folder) {
  return fs.readdirSync(folder).filter((name) => !name.startsWith(".") && name !== "__MACOSX");
}

/** @param {string} name */
function isSource(name) {
  return EXTENSIONS.includes(path.extname(name));
}

/** @param {string} file */
function isFile(file) {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

class Package {
  /** @param {string} filepath a lone source file, or an unpacked archive */
  constructor(filepath) {
    // Node names modules by their real paths.
    this.path = fs.realpathSync(filepath);
    this.isLoneFile = fs.statSync(this.path).isFile();
    /**
     * The archive's folder, and each one below it that encloses everything else.
     * Zipping a folder, rather than its contents, puts everything one level down.
     */
    this.roots = [this.isLoneFile ? path.dirname(this.path) : this.path];
    while (!this.isLoneFile) {
      const names = visibleNames(this.folder);
      if (names.length !== 1 || !fs.lstatSync(path.join(this.folder, names[0])).isDirectory()) break;
      this.roots.push(path.join(this.folder, names[0]));
    }
  }

  /** The function's working directory. */
  get folder() {
    return this.roots[this.roots.length - 1];
  }

  /** The first of what the package holds, for a message that says what was not found in it. */
  get summary() {
    return visibleNames(this.folder).slice(0, 20).join(", ") || "nothing";
  }

  /** @param {string} file */
  holds(file) {
    return file === this.path || file.startsWith(`${this.path}/`);
  }

  /**
   * Replaces the pod's paths, which mean nothing to the user, with names relative to the package.
   * @param {string} text
   */
  relativize(text) {
    // The loader adds the query.
    let result = text.replace(/\?attempt=\d+/g, "");
    result = result.replace(/file:\/\/(\/[^\s:)'"]*)/g, (_url, file) => unescape(file));
    if (this.isLoneFile) return result.replaceAll(this.path, LONE_FILE).replaceAll(`${this.folder}/`, "");
    for (const root of this.roots.toReversed()) result = result.replaceAll(`${root}/`, "");
    return result.replaceAll(this.path, ".");
  }
}

module.exports = { EXTENSIONS, Package, isFile, isSource, visibleNames };
