// Chooses the screen, from the session and the address.

import { dropAllDrafts, hasUnsavedDrafts } from "./drafts/store.js";
import { readAddress } from "./lib/address.js";
import { keepSession, request, session, sessionEvents } from "./lib/api.js";
import { byId, fill, h } from "./lib/dom.js";
import { ask } from "./parts/dialogs.js";
import { Trouble, waiting } from "./parts/feedback.js";
import { heading } from "./parts/layout.js";
import { auditScreen } from "./screens/audit.js";
import { createScreen } from "./screens/create.js";
import { functionScreen } from "./screens/function.js";
import { functionsScreen } from "./screens/functions.js";
import { noTenantScreen } from "./screens/notenant.js";
import { onboardingScreen } from "./screens/onboarding.js";
import { secretsScreen } from "./screens/secrets.js";
import { signInScreen } from "./screens/signin.js";
import { tenantFunctionScreen, tenantsScreen } from "./screens/tenants.js";
import { usageScreen } from "./screens/usage.js";

/** @typedef {import("./lib/types.js").Caller} Caller */

/** @type {import("./lib/types.js").Offer | undefined} */
let offer;
/** @type {Caller | undefined} */
let caller;
/** @type {unknown} */
let refusal = null;
let tenantReady = false;
/** The user has signed in, or pressed the button for a namespace. Nothing else makes one. */
let tenantWanted = false;
let visit = new AbortController();

/**
 * @param {Caller} who
 * @param {boolean} [byHand] False after a reload.
 */
function signIn(who, byHand = true) {
  [caller, refusal, tenantReady, tenantWanted] = [who, null, false, byHand && who.tenant === "none"];
  keepSession({ token: "", env: "", ...session(), namespace: who.namespace });
  // An operator gets no tenant of their own until they ask for their functions.
  if (who.operator && !location.hash) history.replaceState(null, "", "#/tenants");
  render();
}

/** @param {unknown} cause Null if the user chose to. */
function signOut(cause) {
  keepSession(null);
  [caller, refusal] = [undefined, cause];
  fill(byId("warnings"));
  if (!cause) history.replaceState(null, "", location.pathname);
  render();
}

async function askToSignOut() {
  if (hasUnsavedDrafts() && !(await ask({ title: "Sign out?", consequence: "You have changes that are not saved or deployed yet. They will be lost.", verb: "Sign out" }))) return;
  dropAllDrafts();
  signOut(null);
}

/** @param {Caller} who A later reading of the caller. */
function takeTenantState(who) {
  if (who.namespace !== caller?.namespace || who.tenant === caller.tenant) return;
  [caller, tenantReady, tenantWanted] = [who, false, false];
  render();
}

/** Looks whether an error came from the tenant's suspension or deletion. The screen that met it reports any other. */
async function checkTenant() {
  /** @type {Caller | null} */
  const who = await request("GET", "me").catch(() => null);
  if (who && who.tenant !== "active") takeTenantState(who);
}

/** @param {string} [segment] A dot segment would lead to another route of the API. */
function isName(segment = "") {
  return /^[a-z0-9]/.test(segment);
}

/**
 * @param {import("./lib/types.js").Visit} current
 * @param {string[]} path
 */
function screenAt(current, [section, name, tab, ...rest]) {
  const { caller: who } = current;
  if (section === "tenants" && who.operator) {
    return tab === "functions" && isName(name) && isName(rest[0]) ? tenantFunctionScreen(current, name, rest[0], rest[1]) : tenantsScreen(current, name);
  }
  if (who.tenant !== "active" && !tenantWanted) {
    return noTenantScreen(current, takeTenantState, () => {
      tenantWanted = true;
      render();
    });
  }
  if (!tenantReady) {
    const create = tenantWanted;
    [who.tenant, tenantWanted] = ["active", false];
    return onboardingScreen(current, create, () => {
      tenantReady = true;
      render();
    });
  }
  if (section === "new") return createScreen(current, name);
  if (section === "secrets") return secretsScreen(current);
  if (section === "usage") return usageScreen(current);
  if (section === "audit") return auditScreen(current);
  if (section === "functions" && isName(name)) return functionScreen(current, name, tab);
  return functionsScreen(current);
}

/** @param {string} section */
function renderBar(section) {
  const sections = [["", "Functions"], ["secrets", "Secrets"], ["usage", "Usage"], ["audit", "Audit"], ...(caller?.operator ? [["tenants", "Tenants"]] : [])];
  const current = sections.some(([name]) => name === section) ? section : "";
  fill(byId("navigation"), ...sections.map(([name, title]) => caller && h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, title)));
  fill(byId("account"),
    caller && h("span", { class: "muted", title: caller.namespace }, caller.email || caller.namespace),
    caller && h("button", { onclick: askToSignOut }, "Sign out"));
}

/** @param {HTMLElement} screen */
function display(screen) {
  byId("screen").replaceChildren(screen);
  document.title = `${screen.querySelector("h1")?.textContent} · Fission MT`;
  // A keyboard and a screen reader start where the new screen does.
  /** @type {HTMLElement | null} */ (screen.querySelector("[autofocus]") ?? screen.querySelector("h1"))?.focus();
  scrollTo(0, 0);
}

function render() {
  if (!offer) return;
  visit.abort();
  visit = new AbortController();
  const path = readAddress().segments;
  renderBar(path[0]);
  display(caller ? screenAt({ offer, caller, signal: visit.signal }, path) : signInScreen(offer, refusal, signIn));
}

async function start() {
  fill(byId("screen"), waiting("Loading…"));
  try {
    offer = await request("GET", "info");
    if (session()) signIn(await request("GET", "me"), false);
    else render();
  } catch (error) {
    if (error === refusal) return;
    const trouble = new Trouble("The console did not answer");
    trouble.report(error);
    display(h("div", { class: "card narrow stack" }, heading("Not available"), trouble.element, h("button", { onclick: start }, "Try again")));
  }
}

sessionEvents.addEventListener("refused", (event) => signOut(/** @type {CustomEvent} */ (event).detail));
sessionEvents.addEventListener("doubt", checkTenant);
addEventListener("hashchange", render);
// A browser would leave the page for a file that misses the drop zone.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
start();
