// Asks for a token.

import { keepSession, request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { perform, Trouble } from "../parts/feedback.js";
import { field, form, input, select } from "../parts/forms.js";
import { heading } from "../parts/layout.js";

/**
 * @param {import("../lib/types.js").Offer} offer
 * @param {unknown} refusal Why the last session ended, or null.
 * @param {(caller: import("../lib/types.js").Caller) => void} done
 */
export function signInScreen(offer, refusal, done) {
  const token = input({ type: "password", required: true, autofocus: true });
  const env = select(offer.envs);
  env.prepend(h("option", { value: "", selected: true }, "As last time"));
  const trouble = new Trouble("You are not signed in");
  trouble.report(refusal);
  const button = h("button", { class: "primary" }, "Sign in");

  const signIn = () => perform(button, "Signing in…", trouble, async () => {
    // People copy it out of a header.
    const session = { token: token.value.trim().replace(/^Bearer\s+/i, ""), env: env.value };
    const caller = await request("GET", "me", { as: session });
    keepSession(session);
    done(caller);
  });
  return h("div", { class: "card narrow stack" },
    heading("Sign in"),
    h("p", { class: "muted" }, "Write a function, deploy it and call it. A token is all you need."),
    form(signIn,
      field("Token", token, offer.demo
        ? "Demo mode is on: make up a token of six characters or more. Whoever uses the same one shares your functions."
        : "A JWT from your identity provider. It stays in this tab."),
      offer.envs.length > 0 && field("Stand", env, "The first time, choose the one that your token is for."),
      trouble.element,
      button));
}
