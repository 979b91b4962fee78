// Lets a function use the image's packages without bundling them. Node looks in the function's own node_modules first.
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");

function shareLibraries() {
  // require falls back to NODE_PATH, which Node reads only at its start and here. Child processes inherit it.
  process.env.NODE_PATH = [process.env.NODE_PATH, path.join(__dirname, "node_modules")].filter(Boolean).join(path.delimiter);
  // @ts-expect-error Node's types leave the function out.
  Module._initPaths();

  // import has no such fallback, so a package that it cannot find is looked up again as if this file had asked.
  const parentURL = pathToFileURL(__filename).href;
  Module.registerHooks({
    resolve(specifier, context, resolve) {
      try {
        return resolve(specifier, context);
      } catch (error) {
        const isMissingPackage = /** @type {{code?: string}} */ (error).code === "ERR_MODULE_NOT_FOUND" && /^[\w@]/.test(specifier);
        if (!isMissingPackage) throw error;
        try {
          return resolve(specifier, { ...context, parentURL });
        } catch {
          throw error;
        }
      }
    },
  });
}

module.exports = { shareLibraries };
