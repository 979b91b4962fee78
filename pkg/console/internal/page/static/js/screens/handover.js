// What the popup shows once the issuer's login page has led back, until it closes.

import { fill, h } from "../lib/dom.js";
import { problem, waiting } from "../parts/feedback.js";
import { heading } from "../parts/layout.js";
import { handOver } from "../session/login.js";

/** @param {import("../session/login.js").Answer} answer */
export function handOverScreen(answer) {
  const outcome = h("div", { role: "status" }, waiting("Returning to the console…", false));
  handOver(answer).then((received) => {
    fill(outcome, received
      ? h("p", {}, "You can close this window, and go on in the console’s tab.")
      : problem("No tab is waiting for this sign-in", h("p", {}, "Close this window, and sign in again from the console’s tab.")));
    if (received) close();
  });
  return h("div", { class: "card narrow stack" }, heading("Sign in"), outcome);
}
