// Leads to an issuer's login page, or asks for a token.

import { holdsAnyUnsavedDraft } from "../drafts/store.js";
import { readAddress } from "../lib/address.js";
import { fill, h } from "../lib/dom.js";
import { hasStatus } from "../lib/http.js";
import { perform, Trouble, waiting } from "../parts/feedback.js";
import { field, form, input, select } from "../parts/forms.js";
import { heading } from "../parts/layout.js";
import { account, signIn } from "../session/account.js";
import { goToLogin, openLogin } from "../session/login.js";

/** @typedef {import("../lib/types.js").Offer} Offer */

/**
 * @param {Offer} offer
 * @param {AbortSignal} signal
 */
export function signInScreen(offer, signal) {
  const trouble = new Trouble("You are not signed in");
  const canLogIn = offer.logins.length > 0 && isSecureContext;
  trouble.report(withAdvice(account.refusal, canLogIn ? "Sign in again." : undefined));
  const byToken = tokenForm(offer, trouble, !canLogIn);
  return h("div", { class: "card narrow stack" },
    heading("Sign in"),
    h("p", { class: "muted" }, introduction()),
    trouble.element,
    offer.logins.length > 0 && !isSecureContext && h("p", { class: "note" },
      "Signing in through your identity provider needs HTTPS, and this page came over plain HTTP. Open it at its https address, or use a token or a key."),
    canLogIn && loginButtons(offer, trouble, signal),
    canLogIn ? h("details", {}, h("summary", {}, "Use a token or a key"), byToken) : byToken);
}

function introduction() {
  const { interrupted } = account;
  if (interrupted) return `Sign in as ${interrupted.email || interrupted.name} to go on where you were. What you have not saved is kept while this tab stays open.`;
  return readAddress().segments[0] === "join" ? "You have been invited to a tenant. Sign in to see the invitation." : "Write a function, deploy it and call it.";
}

/**
 * @param {unknown} error
 * @param {string} [advice] What to do if it is a refused token.
 */
function withAdvice(error, advice = "Enter a valid token. Your operator knows where to get one.") {
  return error instanceof Error && hasStatus(error, 401) ? new Error(`${error.message}.\n${advice}`) : error;
}

/**
 * @param {Offer} offer
 * @param {Trouble} trouble
 * @param {AbortSignal} signal
 */
function loginButtons({ logins, envs }, trouble, signal) {
  const progress = h("div", { role: "status" });

  /** @param {string} stand */
  async function logIn(stand) {
    const target = { stand, env: envs.includes(stand) ? stand : "" };
    // Leaving the page would end its drafts, and the deploys that it follows.
    if (!account.interrupted && !holdsAnyUnsavedDraft()) return goToLogin(target);
    const { url, opened, session } = await openLogin(target, signal);
    fill(progress, opened
      ? waiting("Finish signing in in the other window.", false)
      : h("p", {}, "Your browser has blocked the window. ", h("a", { href: url, target: "_blank", rel: "noopener" }, "Open the login page in a new tab"), "."));
    // The button is free meanwhile, for a user who has closed the window.
    session.then(signIn).catch((error) => {
      fill(progress);
      trouble.report(error);
    });
  }

  return h("div", { class: "stack logins" }, ...logins.map(({ stand, issuer }, i) => {
    const button = h("button", { class: i === 0 && "primary", autofocus: i === 0 }, `Sign in with ${new URL(issuer).host}${logins.length > 1 ? ` (${stand})` : ""}`);
    button.onclick = () => perform(button, "Opening the login page…", trouble, () => logIn(stand));
    return button;
  }), progress);
}

/**
 * @param {Offer} offer
 * @param {Trouble} trouble
 * @param {boolean} isOnlyWay
 */
function tokenForm(offer, trouble, isOnlyWay) {
  const token = input({ type: "password", required: true, autofocus: isOnlyWay });
  const env = select(offer.envs);
  env.prepend(h("option", { value: "", selected: true }, "As last time"));
  const button = h("button", { class: isOnlyWay && "primary" }, "Sign in");
  const submit = () => perform(button, "Signing in…", trouble, () =>
    // People copy it out of a header.
    signIn({ token: token.value.trim().replace(/^Bearer\s+/i, ""), env: env.value }).catch((error) => Promise.reject(withAdvice(error))));
  return form(submit,
    field("Token", token, offer.demo
      ? "Demo mode is on: make up a token of six characters or more. Whoever uses the same one shares your functions."
      : "A tenant’s key, or a JWT from your identity provider. It stays in this tab."),
    offer.envs.length > 0 && field("Stand", env, "The first time, choose the one that your token is for."),
    button);
}
