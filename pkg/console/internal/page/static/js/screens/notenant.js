// Says why the user has no namespace to work in, and waits for that to change.

import { hasUnsavedDrafts } from "../drafts/store.js";
import { request } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { poll } from "../lib/poll.js";
import { Trouble } from "../parts/feedback.js";
import { heading } from "../parts/layout.js";

/** @type {Record<string, [title: string, explanation: string]>} */
const words = {
  suspended: ["Your namespace is suspended", "Your operator has suspended it. Your functions, secrets and schedules are kept, but nothing runs. Ask your operator to resume it; this page notices when they do."],
  deleting: ["Your namespace is being deleted", "Its functions, secrets and schedules go with it. Once it is gone, you can create a new one here."],
  none: ["You have no namespace", "If you had one, it has been deleted with all that was in it. A new one starts empty."],
};

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {(caller: import("../lib/types.js").Caller) => void} read Hears each new reading of the caller.
 * @param {() => void} create
 */
export function noTenantScreen({ caller, signal }, read, create) {
  const [title, explanation] = words[caller.tenant];
  const trouble = new Trouble("This may be out of date");
  poll({ signal, pause: () => 2000, load: (signal) => request("GET", "me", { signal }), show: read, report: trouble.report });
  return h("div", { class: "card narrow stack" },
    heading(title), h("p", { class: "muted" }, h("code", {}, caller.namespace)), h("p", {}, explanation),
    hasUnsavedDrafts() && h("p", { class: "muted" }, "The changes that you have not deployed are kept for as long as this tab stays open."),
    trouble.element,
    caller.tenant === "none" && h("button", { class: "primary", onclick: create }, "Create a namespace"));
}
