// Keeps what was typed or chosen and not deployed. It outlasts a change of screen and an expired token.
// Each draft belongs to one person in one tenant, and nobody else can reach it.

import { cancelUnsentDeploys } from "../deploy/deploy.js";
import { currentScope, isOwnScope } from "../session/scope.js";

/** @typedef {"new" | "code" | "settings" | "call" | "reading" | "dialog"} Kind */

/** @type {Map<string, {unsaved: boolean}>} */
const drafts = new Map();

/**
 * @param {Kind} kind
 * @param {string} name
 */
function keyOf(kind, name) {
  return `${currentScope()} ${kind} ${name}`;
}

/**
 * @template {{unsaved: boolean}} Draft
 * @param {Kind} kind
 * @param {string} name The function's, or for a dialog the address of its screen.
 * @param {() => Draft} create Makes it if there is none.
 * @returns {Draft}
 */
export function draftOf(kind, name, create) {
  const key = keyOf(kind, name);
  if (!drafts.has(key)) drafts.set(key, create());
  return /** @type {Draft} */ (drafts.get(key));
}

/**
 * Work that has waited asks this before it sends a draft, since it still holds one that was dropped meanwhile.
 * @param {{unsaved: boolean}} draft
 */
export function isDropped(draft) {
  return ![...drafts.values()].includes(draft);
}

/**
 * @param {string} name
 * @param {Kind[]} [kinds]
 */
export function dropDrafts(name, kinds = ["code", "settings", "call", "reading"]) {
  for (const kind of kinds) drafts.delete(keyOf(kind, name));
}

/** Those of the person who is signed in, in all their tenants. */
export function dropOwnDrafts() {
  dropScopes(isOwnScope);
}

/** Those of the person who is signed in, in the chosen tenant. */
export function dropTenantDrafts() {
  dropScopes((scope) => scope === currentScope());
}

/** @param {(scope: string) => boolean} isMeant */
function dropScopes(isMeant) {
  for (const key of drafts.keys()) if (isMeant(key.split(" ")[0])) drafts.delete(key);
  cancelUnsentDeploys(isMeant);
}

/** The names of the functions whose code or settings have changes that are not deployed. */
export function editedFunctions() {
  const unsaved = [...drafts].filter(([, draft]) => draft.unsaved).map(([key]) => key.split(" "));
  return new Set(unsaved.filter(([scope, kind]) => scope === currentScope() && ["code", "settings"].includes(kind)).map(([, , name]) => name));
}

/** Whether the person who is signed in has any, in any tenant. */
export function hasUnsavedDrafts() {
  return [...drafts].some(([key, draft]) => draft.unsaved && isOwnScope(key));
}

/** Whether they have any in the chosen tenant. */
export function hasUnsavedTenantDrafts() {
  return [...drafts].some(([key, draft]) => draft.unsaved && key.split(" ")[0] === currentScope());
}

/** Whether unloading the page would lose anyone's. */
export function holdsAnyUnsavedDraft() {
  return [...drafts.values()].some((draft) => draft.unsaved);
}

addEventListener("beforeunload", (event) => {
  if (holdsAnyUnsavedDraft()) event.preventDefault();
});
