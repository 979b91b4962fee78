// All output goes to stdout: Fission's builder reads stderr only after stdout ends, so a full stderr would block.
const fs = require("node:fs");

/**
 * Prints a line, and copies it to the file from which Fission shows a build's log while it runs.
 * @param {string} line
 */
function say(line) {
  console.log(line);
  try {
    if (process.env.SRC_PKG) fs.appendFileSync(`${process.env.SRC_PKG}.log`, `${line}\n`);
  } catch {
    // The builder reports all of stdout in the end.
  }
}

module.exports = { say };
