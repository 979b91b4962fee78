// Code that was typed and not deployed. It outlasts a change of screen and an expired token.

/** @type {Map<string, string>} */
export const drafts = new Map();

addEventListener("beforeunload", (event) => {
  if (drafts.size > 0) event.preventDefault();
});
