// The only screen of the role caller, which may not even list the functions.

import { commandHeaders } from "../lib/call.js";
import { h } from "../lib/dom.js";
import { heading, output } from "../parts/layout.js";
import { leaveTenant } from "../team/members.js";

/** @param {import("../lib/types.js").Visit} visit */
export function callerScreen({ caller }) {
  const command = ['curl "$URL"', ...commandHeaders()].join(" \\\n  ");
  return h("div", { class: "card medium stack" },
    heading("You can call this tenant’s functions"),
    h("p", {}, "Your role here is caller. It cannot list functions, read their code or logs, or change anything. Ask an owner for a function’s URL, or for a higher role."),
    h("div", { class: "field" }, output("Command", command), h("p", { class: "hint" }, "Set URL to the function’s URL, and TOKEN to your token.")),
    caller.stand !== "key" && h("div", { class: "actions" }, h("button", { class: "danger", onclick: () => leaveTenant(caller) }, "Leave this tenant")));
}
