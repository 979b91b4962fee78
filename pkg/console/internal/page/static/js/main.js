// Chooses the screen, from the session and the address.

import { keepSession, request, session, sessionEvents } from "./lib/api.js";
import { byId, fill, h } from "./lib/dom.js";
import { drafts } from "./lib/drafts.js";
import { confirmDeletion, Trouble, waiting } from "./parts/feedback.js";
import { heading } from "./parts/layout.js";
import { createScreen } from "./screens/create.js";
import { functionScreen } from "./screens/function.js";
import { functionsScreen } from "./screens/functions.js";
import { onboardingScreen } from "./screens/onboarding.js";
import { signInScreen } from "./screens/signin.js";
import { tenantsScreen } from "./screens/tenants.js";

/** @typedef {import("./lib/types.js").Caller} Caller */

/** @type {import("./lib/types.js").Offer | undefined} */
let offer;
/** @type {Caller | undefined} */
let caller;
/** @type {unknown} */
let refusal = null;
let tenantReady = false;
let visit = new AbortController();

/** @param {Caller} who */
function signIn(who) {
  [caller, refusal, tenantReady] = [who, null, false];
  // An operator gets no tenant of their own until they ask for their functions.
  if (who.operator && !location.hash) history.replaceState(null, "", "#/tenants");
  render();
}

/** @param {unknown} cause Null if the user chose to. */
function signOut(cause) {
  keepSession(null);
  [caller, refusal] = [undefined, cause];
  if (!cause) history.replaceState(null, "", location.pathname);
  render();
}

function askToSignOut() {
  if (drafts.size === 0) return signOut(null);
  confirmDeletion({
    title: "Sign out?", consequence: "You have code that is not deployed yet. It will be lost.", verb: "Sign out",
    work: async () => drafts.clear(), done: () => signOut(null),
  });
}

/**
 * @param {import("./lib/types.js").Visit} current
 * @param {string[]} path
 */
function screenAt(current, [section, name, tab]) {
  if (section === "tenants" && current.caller.operator) return tenantsScreen(current);
  if (!tenantReady) {
    return onboardingScreen(current, () => {
      tenantReady = true;
      render();
    });
  }
  if (section === "new") return createScreen(current, name);
  // A dot segment would lead to another route of the API.
  if (section === "functions" && /^[a-z0-9]/.test(name ?? "")) return functionScreen(current, name, tab);
  return functionsScreen(current);
}

/** @param {boolean} inTenants */
function renderBar(inTenants) {
  fill(byId("navigation"),
    caller && h("a", { href: "#/", "aria-current": !inTenants && "page" }, "Functions"),
    caller?.operator && h("a", { href: "#/tenants", "aria-current": inTenants && "page" }, "Tenants"));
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
  const path = location.hash.split("/").slice(1);
  renderBar(path[0] === "tenants" && Boolean(caller?.operator));
  display(caller ? screenAt({ offer, caller, signal: visit.signal }, path) : signInScreen(offer, refusal, signIn));
}

async function start() {
  fill(byId("screen"), waiting("Loading…"));
  try {
    offer = await request("GET", "info");
    if (session()) signIn(await request("GET", "me"));
    else render();
  } catch (error) {
    if (error === refusal) return;
    const trouble = new Trouble("The console did not answer");
    trouble.report(error);
    display(h("div", { class: "card narrow stack" }, heading("Not available"), trouble.element, h("button", { onclick: start }, "Try again")));
  }
}

sessionEvents.addEventListener("refused", (event) => signOut(/** @type {CustomEvent} */ (event).detail));
addEventListener("hashchange", render);
// A browser would leave the page for a file that misses the drop zone.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}
start();
