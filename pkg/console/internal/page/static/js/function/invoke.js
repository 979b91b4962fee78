// Calls a function, and shows its reply.

import { request } from "../lib/api.js";
import { asCurl } from "../lib/curl.js";
import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { badge, notify, perform, Trouble, waiting } from "../parts/feedback.js";
import { field, form, input } from "../parts/forms.js";
import { card, output } from "../parts/layout.js";

/** @param {import("../screens/function.js").Subject} subject */
export function invokeCard(subject) {
  const body = h("textarea", { rows: 4, spellcheck: "false", placeholder: '{"name": "Ada"}' });
  const type = input({ placeholder: "application/json" });
  const query = input({ placeholder: "page=2&sort=name" });
  const trouble = new Trouble("The call failed");
  const button = h("button", { class: "primary" }, "Run");
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const command = output("Command");
  const commandBlock = h("div", { class: "field", hidden: true }, command, h("p", { class: "hint" }, "Set TOKEN to your token first."));

  const call = () => ({
    body: body.value,
    query: query.value.replace(/^\?/, "").replaceAll("#", "%23"),
    contentType: type.value || (/^\s*[[{]/.test(body.value) ? "application/json" : "text/plain"),
  });
  const run = () => perform(button, "Running…", trouble, async () => {
    const { body, query, contentType } = call();
    fill(result, waiting(subject.fn.state === "building" ? "Waiting for the build…" : "Waiting for the reply. The first call starts a pod."));
    try {
      const outcome = await request("POST", `${subject.path}/invoke?${query}`, { body: body ? new Blob([body], { type: contentType }) : undefined });
      fill(result, ...describe(outcome));
    } catch (error) {
      fill(result);
      throw error;
    }
    // Code is loaded by its first call.
    subject.refresh();
  });
  const showCommand = () => (command.textContent = asCurl(subject.fn, call()));

  async function copy() {
    commandBlock.hidden = false;
    try {
      await navigator.clipboard.writeText(showCommand());
      notify("Copied the command.");
    } catch {
      // A page that came over plain HTTP has no clipboard.
      showCommand();
      getSelection()?.selectAllChildren(command);
      notify("The command is selected. Press Ctrl+C or ⌘C to copy it.");
    }
  }

  const fields = form(run,
    field("Body", body),
    h("details", {}, h("summary", {}, "Query and content type"), h("div", { class: "stack" },
      field("Query", query), field("Content type", type, "By default JSON for a body that starts with { or [, and otherwise plain text."))),
    h("div", { class: "actions" }, button, h("button", { type: "button", onclick: copy }, "Copy as curl")));
  fields.oninput = showCommand;
  return card("Try it", fields, trouble.element, result, commandBlock);
}

/** @param {import("../lib/types.js").Outcome} outcome */
function describe({ status, latency_ms, response_raw, content_type, truncated, error }) {
  const advice = error ? "Mend the code, and deploy again." : status >= 500 && "The Logs tab may say why.";
  return [
    h("p", { class: "actions" },
      badge(status < 400 ? "ready" : "failed", `Status ${status}`),
      h("span", {}, `${latency_ms.toLocaleString("en")} ms`),
      h("span", { class: "muted" }, [size(new Blob([response_raw]).size), content_type].filter(Boolean).join(", "))),
    response_raw ? output("Reply", response_raw) : h("p", { class: "muted" }, "The reply is empty."),
    truncated && h("p", { class: "hint" }, "This is the start of the reply. Use curl to get all of it."),
    advice && h("p", { class: "hint" }, advice),
  ];
}
