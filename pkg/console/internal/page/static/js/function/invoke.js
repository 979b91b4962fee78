// Calls a function, and shows its reply.

import { draftOf } from "../drafts/store.js";
import { asCurl, callOf, parametersOf, send, takesBody } from "../lib/call.js";
import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { linesAddress } from "../lib/records.js";
import { copyText } from "../parts/copy.js";
import { attempt, badge, perform, Trouble, waiting } from "../parts/feedback.js";
import { field, form, input } from "../parts/forms.js";
import { card, output } from "../parts/layout.js";

/** @param {import("../screens/function.js").Subject} subject */
export function invokeCard(subject) {
  /** @type {import("../lib/call.js").Typed & {unsaved: boolean}} The method is empty until the user chooses one. */
  const typed = draftOf("call", subject.fn.name, () => ({ unsaved: false, method: "", parameters: {}, query: "", headers: "", body: "" }));
  const method = h("select");
  method.oninput = () => (typed.method = method.value);
  const body = h("textarea", { rows: 4, spellcheck: "false", placeholder: '{"name": "Ada"}' }, typed.body);
  const headers = h("textarea", { rows: 2, spellcheck: "false", placeholder: "Authorization: Bearer …" }, typed.headers);
  const query = input({ placeholder: "page=2&sort=name", value: typed.query });
  const [methodField, target] = [field("Method", method), h("div", { class: "call-target" })];
  const unsent = h("p", { class: "hint", role: "status" });
  const trouble = new Trouble("The call failed");
  const button = h("button", { class: "primary" }, "Run");
  const result = h("div", { class: "stack", "aria-live": "polite" });
  const [command, tokenHint] = [output("Command"), h("p", { class: "hint" }, "Set TOKEN to your token first.")];
  const commandBlock = h("div", { class: "field", hidden: true }, command, tokenHint);
  /** @type {string | undefined} */
  let route;

  const call = () => callOf(subject.fn, { ...typed, method: method.value });
  const run = () => perform(button, "Running…", trouble, async () => {
    const described = call();
    fill(result, waiting("Waiting for the reply. An idle function first starts a pod."));
    try {
      fill(result, ...describe(await send(described, subject.signal), subject.segments));
    } catch (error) {
      fill(result);
      throw error;
    }
  });
  const copy = () => attempt(trouble, async () => {
    fill(command, asCurl(call()));
    commandBlock.hidden = false;
    await copyText(command, "command");
  });

  /** @param {string} name */
  function parameterField(name) {
    const control = input({ required: name !== "*", value: typed.parameters[name], placeholder: name === "*" && "/" });
    control.oninput = () => (typed.parameters[name] = control.value.trim());
    return field(name === "*" ? "Subpath" : `{${name}}`, control);
  }

  function show() {
    const { fn } = subject;
    Object.assign(typed, { body: body.value, headers: headers.value, query: query.value.trim() });
    if (route !== fn.route) target.replaceChildren(methodField, ...parametersOf((route = fn.route)).map(parameterField));
    // A function without a route is called by its name, which takes a POST.
    const allowed = fn.route ? fn.methods : ["POST"];
    fill(method, ...allowed.map((one) => h("option", {}, one)));
    method.value = [typed.method, ...(typed.body ? ["POST", ...allowed.filter(takesBody)] : ["GET"]), ...allowed].find((one) => allowed.includes(one)) ?? "";
    fill(unsent, typed.body && !takesBody(method.value) &&
      `A ${method.value} has no body, so this one is not sent. ${allowed.some(takesBody) ? "Choose another method." : "Allow POST under Settings."}`);
    tokenHint.hidden = fn.access === "public";
    try {
      fill(command, asCurl(call()));
    } catch {
      // Run and Copy say what is missing.
      commandBlock.hidden = true;
    }
  }

  const fields = form(run, target, field("Body", body), unsent,
    h("details", { open: Boolean(typed.query || typed.headers) }, h("summary", {}, "Query and headers"), h("div", { class: "stack" },
      field("Query", query), field("Headers", headers, "One on each line. The content type is JSON for a body that starts with { or [, and otherwise plain text."))),
    h("div", { class: "actions" }, button, h("button", { type: "button", onclick: copy }, "Copy as curl")));
  fields.oninput = show;
  subject.changes.addEventListener("read", show);
  show();
  return card("Try it", fields, trouble.element, result, commandBlock);
}

/**
 * @param {import("../lib/call.js").Outcome} outcome
 * @param {string[]} segments The function's path in the page's address.
 */
function describe({ status, latency, text, contentType, truncated, invocation }, segments) {
  const time = h("span", {}, `${latency.toLocaleString("en")} ms`);
  if (status === 0) return [h("p", { class: "actions" }, badge("ready", "Redirect"), time), h("p", { class: "hint" }, "A browser hides a redirect from the page. To see it, add --include to the curl command.")];
  return [
    h("p", { class: "actions" },
      badge(status < 400 ? "ready" : "failed", `Status ${status}`), time,
      h("span", { class: "muted" }, [size(new Blob([text]).size), contentType].filter(Boolean).join(", "))),
    text ? output("Reply", text) : h("p", { class: "muted" }, "The reply is empty."),
    truncated && h("p", { class: "hint" }, "This is the start of the reply. Use curl to get all of it."),
    invocation ? h("p", {}, h("a", { href: linesAddress(segments, invocation) }, "Show this call's log lines"))
      : status >= 500 && h("p", { class: "hint" }, "The Logs tab may say why."),
  ];
}
