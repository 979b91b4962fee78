import js from "@eslint/js";
import globals from "globals";

// Paths are from the root of the repository.
export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": "error" } },
  { files: ["pkg/**"], languageOptions: { globals: { ...globals.browser, CodeMirror: "readonly", Diff: "readonly" } } },
  { files: ["test/**"], languageOptions: { globals: { ...globals.browser, ...globals.node } } },
];
