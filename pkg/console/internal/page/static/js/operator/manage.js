// Changes a tenant's plan and quota, and suspends or resumes it. The console may do so only for the tenants that it made,
// so for any other the dialog gives the command.

import { addressOf } from "../lib/address.js";
import { pathOf, request } from "../lib/api.js";
import { quoted } from "../lib/call.js";
import { fill, h, uniqueId } from "../lib/dom.js";
import { copyText } from "../parts/copy.js";
import { ask, cancelButton, openDialog } from "../parts/dialogs.js";
import { notify, perform, Trouble } from "../parts/feedback.js";
import { field, form, input, select } from "../parts/forms.js";
import { output } from "../parts/layout.js";

/** @typedef {import("../lib/types.js").Tenant} Tenant */
/** @typedef {{profile: HTMLSelectElement | HTMLInputElement, quota: HTMLInputElement, element: HTMLElement}} PlanFields */

/**
 * @param {Tenant} tenant
 * @param {string[]} profiles
 * @param {() => unknown} changed
 */
export function openManageDialog(tenant, profiles, changed) {
  const editable = tenant.source === "console";
  // The console may choose only among these profiles. kubectl can name any, so there they are suggestions.
  const suggestions = h("datalist", { id: uniqueId() }, ...profiles.map((value) => h("option", { value })));
  const profile = editable ? select([...new Set([...profiles, tenant.profile])]) : input({ list: suggestions.id });
  profile.value = tenant.profile;
  const quota = input({ value: tenant.quota, placeholder: "functions=50,limits.cpu=4" });
  const element = h("div", { class: "stack" }, field("Plan", profile), suggestions,
    field("Quota", quota, "Lines that differ from the plan's quota. Leave it empty for the default."));
  const link = (/** @type {string} */ tab, /** @type {string} */ title) => h("a", { href: addressOf(["tenants", tab], { namespace: tenant.namespace }) }, title);
  const links = h("p", { class: "actions record-links" }, link("usage", "Usage"), link("audit", "Audit trail"));
  if (editable) openEditor(tenant, { profile, quota, element }, links, changed);
  else openCommands(tenant, { profile, quota, element }, links);
}

/**
 * @param {Tenant} tenant
 * @param {PlanFields} fields
 * @param {HTMLElement} links
 * @param {() => unknown} changed
 */
function openEditor(tenant, { profile, quota, element }, links, changed) {
  const { namespace } = tenant;
  const trouble = new Trouble("The tenant was not changed");
  const saveButton = h("button", { class: "primary" }, "Save");
  /** @param {{profile?: string, quota?: string, suspended?: boolean}} body */
  const put = (body) => request("PUT", pathOf("operator", "tenants", namespace), { body }).finally(changed);
  /** @param {string} notice */
  function finish(notice) {
    dialog.close();
    notify(notice);
  }

  // Only what was changed here is sent, so that another operator's change to the other field stays.
  const save = () => perform(saveButton, "Saving…", trouble, async () => {
    const body = { ...(profile.value !== tenant.profile && { profile: profile.value }), ...(quota.value.trim() !== (tenant.quota ?? "") && { quota: quota.value.trim() }) };
    if (Object.keys(body).length > 0) await put(body);
    finish(`Saved ${namespace}.`);
  });
  const resume = () => perform(switchButton, "Resuming…", trouble, async () => {
    await put({ suspended: false });
    finish(`Resumed ${namespace}.`);
  });
  async function suspend() {
    const suspended = await ask({
      title: `Suspend ${namespace}?`, verb: "Suspend", failure: "The tenant was not suspended", work: () => put({ suspended: true }),
      consequence: "Its functions stop answering and its schedules stop, until you resume it. Its code, settings and usage are kept.",
    });
    if (suspended) finish(`Suspended ${namespace}.`);
  }
  /** @type {HTMLButtonElement} */
  const switchButton = tenant.suspended
    ? h("button", { type: "button", class: "small end", onclick: resume }, "Resume")
    : h("button", { type: "button", class: "small end danger", onclick: suspend }, "Suspend");
  links.append(switchButton);
  const dialog = openDialog(`Manage ${namespace}`, form(save, element, links, trouble.element, h("div", { class: "actions" }, cancelButton(), saveButton)));
}

/**
 * @param {Tenant} tenant
 * @param {PlanFields} fields
 * @param {HTMLElement} links
 */
function openCommands({ namespace, source, suspended }, { profile, quota, element }, links) {
  const planCommand = output("Command that sets the plan and the quota");
  const switchCommand = output(`Command that ${suspended ? "resumes" : "suspends"} it`, `kubectl label --overwrite namespace ${namespace} fission.io/managed=${suspended}`);
  function showPlanCommand() {
    fill(planCommand, `kubectl annotate --overwrite namespace ${namespace} ${annotation("profile", profile.value.trim())} ${annotation("quota", quota.value.trim())}`);
  }
  element.oninput = (event) => {
    // Nothing here is ever saved, so closing need not ask whether to discard it.
    event.stopPropagation();
    showPlanCommand();
  };
  showPlanCommand();
  openDialog(`Manage ${namespace}`,
    h("p", {}, "The console did not make this namespace, so it may not change it. Use kubectl."),
    element, copyable(planCommand, "To set these"),
    source === "static" ? h("p", { class: "hint" }, "The chart's values name this tenant, so no label suspends it.") : copyable(switchCommand, suspended ? "To resume it" : "To suspend it"),
    links, h("div", { class: "actions" }, cancelButton("Close")));
}

/**
 * An argument of kubectl annotate.
 * @param {string} name
 * @param {string} value An empty one removes the annotation.
 */
function annotation(name, value) {
  return value ? quoted(`fission.io/${name}=${value}`) : `fission.io/${name}-`;
}

/**
 * @param {HTMLElement} command
 * @param {string} purpose
 */
function copyable(command, purpose) {
  const copy = h("button", { class: "small end", "aria-label": `Copy the command ${purpose.toLowerCase()}`, onclick: () => copyText(command, "command") }, "Copy");
  return h("div", { class: "field" }, h("div", { class: "heading" }, h("span", { class: "name" }, purpose), copy), command);
}
