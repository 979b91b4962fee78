// Chooses the screen of someone who is signed in, from the address, the state of their tenant and their role.

import { h } from "./lib/dom.js";
import { hasRole } from "./lib/roles.js";
import { auditScreen } from "./screens/audit.js";
import { callerScreen } from "./screens/caller.js";
import { createScreen } from "./screens/create.js";
import { functionScreen } from "./screens/function.js";
import { functionsScreen } from "./screens/functions.js";
import { joinScreen } from "./screens/join.js";
import { noTenantScreen } from "./screens/notenant.js";
import { onboardingScreen } from "./screens/onboarding.js";
import { secretsScreen } from "./screens/secrets.js";
import { teamScreen } from "./screens/team.js";
import { tenantFunctionScreen, tenantsScreen } from "./screens/tenants.js";
import { usageScreen } from "./screens/usage.js";
import { account, refreshAccount } from "./session/account.js";

/** @typedef {import("./lib/types.js").Visit} Visit */

/**
 * @param {Visit} visit
 * @param {string[]} path
 * @param {() => void} render Chooses again.
 */
export function screenAt(visit, path, render) {
  const { caller } = visit;
  const [section, name, tab, ...rest] = path;
  if (section === "join") return joinScreen(visit, name ?? "");
  if (section === "tenants" && caller.operator) {
    return tab === "functions" && isName(name) && isName(rest[0]) ? tenantFunctionScreen(visit, name, rest[0], rest[1]) : tenantsScreen(visit, name);
  }
  if (caller.tenant !== "active" && !account.tenantWanted) {
    return noTenantScreen(visit, () => {
      account.tenantWanted = true;
      render();
    });
  }
  if (!account.tenantReady) {
    const create = account.tenantWanted;
    [caller.tenant, account.tenantWanted] = ["active", false];
    return onboardingScreen(visit, create, () => {
      account.tenantReady = true;
      // The switcher still lists it as not created. If this fails, the next reading mends that.
      if (create) refreshAccount().catch(() => {});
      render();
    });
  }
  if (!hasRole(caller, "viewer")) return callerScreen(visit);
  if (section === "usage") return usageScreen(visit);
  if (section === "audit") return auditScreen(visit);
  if (section === "team") return teamScreen(visit);
  if (hasRole(caller, "developer")) return section === "new" ? createScreen(visit, name) : developerScreen(visit, path);
  return h("div", { class: "stack" },
    h("p", { class: "note" }, "Your role here is viewer, so you can read and call functions, but change nothing. An owner can make you a developer."),
    developerScreen(visit, path));
}

/**
 * An invitation and the operator's screens are the same in every tenant, so their addresses name none.
 * @param {import("./lib/types.js").Caller} caller
 * @param {string[]} path
 */
export function isTenantScreen({ operator }, [section]) {
  return section !== "join" && !(section === "tenants" && operator);
}

/**
 * One of the screens on which a developer changes things, and which a viewer gets read-only.
 * @param {Visit} visit
 * @param {string[]} path
 */
function developerScreen(visit, [section, name, tab]) {
  if (section === "secrets") return secretsScreen(visit);
  return section === "functions" && isName(name) ? functionScreen(visit, name, tab) : functionsScreen(visit);
}

/** @param {string} [segment] A dot segment would lead to another route of the API. */
function isName(segment = "") {
  return /^[a-z0-9]/.test(segment);
}
