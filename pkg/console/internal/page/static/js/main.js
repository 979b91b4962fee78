// Starts the page, and shows the screen that the account and the address call for.

import { nameTenant, readAddress, tenantInAddress } from "./lib/address.js";
import { byId, fill, h } from "./lib/dom.js";
import { exchange } from "./lib/http.js";
import { roleRights } from "./lib/roles.js";
import { showBar } from "./parts/bar.js";
import { Trouble, waiting, warn } from "./parts/feedback.js";
import { heading } from "./parts/layout.js";
import { isTenantScreen, screenAt } from "./routes.js";
import { handOverScreen } from "./screens/handover.js";
import { signInScreen } from "./screens/signin.js";
import { account, accountEvents, resume, signIn, switchTenant, watchAccount } from "./session/account.js";
import { isForAnotherTab, returnFromLogin } from "./session/login.js";
import { keepRenewing } from "./session/renewal.js";
import { currentScope } from "./session/scope.js";
import { session } from "./session/store.js";

/** @type {import("./lib/types.js").Offer | undefined} */
let offer;
let visit = new AbortController();
let shownScope = "";
let shownQuery = location.search;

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
  const { caller } = account;
  visit.abort();
  visit = new AbortController();
  // A warning leads to a screen of the tenant in which it came up.
  if (shownScope !== currentScope()) fill(byId("warnings"));
  shownScope = currentScope();
  // An operator gets no tenant of their own until they ask for their functions.
  if (caller?.operator && !location.hash && !tenantInAddress()) history.replaceState(null, "", "#/tenants");
  const { segments } = readAddress();
  if (caller) nameTenant(isTenantScreen(caller, segments) ? caller.namespace : undefined);
  shownQuery = location.search;
  showBar(offer);
  display(caller ? screenAt({ offer, caller, signal: visit.signal }, segments, render) : signInScreen(offer, visit.signal));
}

/** @param {import("./session/login.js").Answer} [answer] An issuer's, if its login page has led here. */
async function start(answer) {
  fill(byId("screen"), waiting(answer ? "Signing in…" : "Loading…"));
  // This comes first, because it takes the code out of the address.
  const returned = answer && (await returnFromLogin(answer).catch((error) => void (account.refusal = error)));
  try {
    offer = (await exchange("GET", "info", {})).reply;
    if (returned) await signIn(returned).catch((error) => (account.refusal = error));
    else if (session()) await resume();
    if (!account.caller) render();
  } catch (error) {
    // The token was refused, and the screen says so already.
    if (error === account.refusal) return;
    const trouble = new Trouble("The console did not answer");
    trouble.report(error);
    display(h("div", { class: "card narrow stack" }, heading("Not available"), trouble.element, h("button", { onclick: () => start() }, "Try again")));
  }
}

/** @returns {import("./session/login.js").Answer | undefined} */
function answerInAddress() {
  const { segments, filters } = readAddress();
  return segments[0] === "callback" ? filters : undefined;
}

function followAddress() {
  const [answer, tenant] = [answerInAddress(), tenantInAddress()];
  if (answer) start(answer);
  else if (account.caller && tenant && tenant !== account.caller.namespace) switchTenant(tenant);
  else render();
}

function tellOfNewRole() {
  const role = account.caller?.role;
  if (role) warn("your role", `Your role in this tenant is now ${role}. You can ${roleRights[role]}.`);
}

// A browser would leave the page for a file that misses the drop zone.
for (const type of /** @type {const} */ (["dragover", "drop"])) {
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());
}

const answer = answerInAddress();
if (answer && isForAnotherTab(answer)) {
  display(handOverScreen(answer));
} else {
  accountEvents.addEventListener("change", render);
  accountEvents.addEventListener("read", () => offer && showBar(offer));
  accountEvents.addEventListener("role", tellOfNewRole);
  addEventListener("hashchange", followAddress);
  // Back and Forward cause no hashchange if only the query differs, and in Chromium none if it differs at all.
  addEventListener("popstate", () => location.search !== shownQuery && followAddress());
  keepRenewing();
  watchAccount();
  start(answer);
}
