// Who is signed in, which of their tenants they work in, and how that tenant stands.

import { nameTenant, readAddress, tenantInAddress } from "../lib/address.js";
import { request, sessionEvents } from "../lib/api.js";
import { exchange } from "../lib/http.js";
import { enterScope } from "./scope.js";
import { keepSession, session, sessionHeaders, updateSession } from "./store.js";

/** @typedef {import("../lib/types.js").Caller} Caller */

const readInterval = 15_000;

/**
 * Emits "change" when the screen must be chosen anew, "read" after any other reading of the caller, and "role" after
 * a change that has given the caller another role in the same tenant.
 */
export const accountEvents = new EventTarget();

export const account = {
  /** @type {Caller | undefined} Its namespace, state and role are those of the chosen tenant. */
  caller: undefined,
  /** @type {unknown} Why nobody is signed in, unless the user chose that. */
  refusal: null,
  /** @type {Caller | undefined} Whose token has run out in this tab. They get their tenant back when they sign in. */
  interrupted: undefined,
  /** The user has signed in, or pressed the button for a namespace. Nothing else makes one. */
  tenantWanted: false,
  /** The tenant's stages have been seen done. */
  tenantReady: false,
};

/** @type {Caller | undefined} As GET /me gives it without X-Tenant, which is for the caller's own tenant. */
let me;
/** Readings are numbered, so that one which is overtaken is dropped. */
let [lastBegun, lastTaken] = [0, 0];
/** @type {Set<string>} Each person and tenant of which this page has seen a membership. */
const memberships = new Set();

/** @param {import("./store.js").Session} next It is kept only if the console accepts it. */
export async function signIn(next) {
  /** @type {{reply: Caller}} */
  const { reply: who } = await exchange("GET", "me", sessionHeaders(next));
  const { interrupted } = account;
  const earlier = interrupted?.id === who.id ? interrupted.namespace : undefined;
  // The address is where someone else was working, and no link that this person has followed.
  const isLeftOver = interrupted && !earlier && tenantInAddress() === interrupted.namespace;
  if (isLeftOver && !who.tenants.some((one) => one.namespace === interrupted.namespace)) history.replaceState(null, "", location.pathname);
  const namespace = tenantInAddress() ?? earlier ?? defaultTenant(who);
  // Whoever comes for another's tenant gets none of their own until they ask.
  const isGuest = who.tenants.some(({ own }) => !own) || readAddress().segments[0] === "join";
  keepSession(next);
  enter(who, namespace, namespace === who.namespace && who.tenant === "none" && !isGuest);
}

/** Goes on with the session that the tab had before a reload. */
export async function resume() {
  const who = await readMe();
  enter(who, tenantInAddress() ?? session()?.tenant ?? defaultTenant(who));
}

/** @param {unknown} cause Null if the user chose to. */
export function signOut(cause) {
  // If a page loads with an expired token, nobody is interrupted, and only the address can keep its screen's tenant.
  if (cause && !account.caller && location.hash && readAddress().segments[0] !== "join") nameTenant(tenantInAddress() ?? session()?.tenant);
  keepSession(null);
  enterScope();
  [me, lastTaken] = [undefined, ++lastBegun];
  Object.assign(account, { caller: undefined, refusal: cause, interrupted: cause ? account.caller : undefined });
  accountEvents.dispatchEvent(new Event("change"));
}

/** @param {string} namespace */
export function switchTenant(namespace) {
  if (me) enter(me, namespace);
}

/**
 * Reads the caller again, and switches tenants at once. It is for a user who has just joined or left one.
 * @param {string} [namespace] By default the one that a sign-in would choose.
 */
export async function moveTo(namespace) {
  const who = await readMe();
  if (who.id === me?.id) enter(who, namespace ?? defaultTenant(who));
}

/** Looks whether the tenant's state, the caller's role or their other tenants have changed. */
export async function refreshAccount() {
  const reading = ++lastBegun;
  const who = await readMe();
  const before = account.caller;
  if (!before || reading < lastTaken) return;
  [me, lastTaken] = [who, reading];
  const caller = (account.caller = inTenant(who, before.namespace));
  if (caller.tenant !== before.tenant) Object.assign(account, { tenantReady: false, tenantWanted: false });
  accountEvents.dispatchEvent(new Event(caller.tenant === before.tenant && caller.role === before.role ? "read" : "change"));
  if (caller.role && before.role && caller.role !== before.role) accountEvents.dispatchEvent(new Event("role"));
}

/** Keeps the account up to date. A failed reading is not reported, since the screen's own requests meet the same error. */
export function watchAccount() {
  const check = () => account.caller && refreshAccount().catch(() => {});
  sessionEvents.addEventListener("refused", (event) => signOut(/** @type {CustomEvent} */ (event).detail));
  sessionEvents.addEventListener("doubt", check);
  // Back may bring this page out of the browser's cache, after a later one in the tab has chosen another tenant.
  addEventListener("pageshow", ({ persisted }) => persisted && account.caller && updateSession({ tenant: account.caller.namespace }));
  // A higher role or a new tenant causes no error that would tell of it. A tenant that is being made may still read as missing.
  setInterval(() => account.tenantReady && !document.hidden && check(), readInterval);
}

/** @returns {Promise<Caller>} It names no tenant, so that someone who was removed from the chosen one still gets their others. */
function readMe() {
  return request("GET", "me", { personal: true });
}

/**
 * @param {Caller} who
 * @param {string} namespace
 * @param {boolean} [tenantWanted]
 */
function enter(who, namespace, tenantWanted = false) {
  [me, lastTaken] = [who, ++lastBegun];
  Object.assign(account, { caller: inTenant(who, namespace), refusal: null, interrupted: undefined, tenantReady: false, tenantWanted });
  updateSession({ tenant: namespace });
  enterScope(account.caller);
  accountEvents.dispatchEvent(new Event("change"));
}

/** @param {Caller} who Their own tenant is listed first. */
function defaultTenant({ tenants, namespace }) {
  return (tenants.find(({ state }) => state === "active") ?? tenants.find(({ state }) => state !== "none"))?.namespace ?? namespace;
}

/**
 * @param {Caller} who
 * @param {string} namespace
 * @returns {Caller}
 */
function inTenant(who, namespace) {
  const membership = who.tenants.find((one) => one.namespace === namespace);
  const key = `${who.id}/${namespace}`;
  if (membership) memberships.add(key);
  const unlisted = memberships.has(key) ? "removed" : "foreign";
  return { ...who, namespace, role: membership?.role ?? "", tenant: membership?.state ?? (namespace === who.namespace ? who.tenant : unlisted) };
}
