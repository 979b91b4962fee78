// Code that was typed and not deployed. It outlasts a change of screen and an expired token.

/** @type {Map<string, string>} */
export const drafts = new Map();

/**
 * @param {import("./types.js").Caller} caller
 * @param {"function" | "starter"} kind
 * @param {string} name Of the function, or of the starter's language.
 */
export function draftKey(caller, kind, name) {
  return `${caller.namespace} ${kind} ${name}`;
}

addEventListener("beforeunload", (event) => {
  if (drafts.size > 0) event.preventDefault();
});
