// The fields for a function's settings, which a screen arranges as it likes.

import { h, uniqueId } from "../lib/dom.js";
import { languageOf } from "../lib/languages.js";
import { choices, field, input, methods, timeoutRule } from "./forms.js";
import { secretsPicker } from "./secrets.js";
import { entrypointHint } from "./source.js";
import { variablesEditor } from "./variables.js";

/** @typedef {import("../lib/settings.js").Settings} Settings */

/** @type {Record<string, string>} */
const accessHints = { private: "Only calls with a member’s token or a key reach it.", public: "Anyone can call its URL. Check who they are in your code." };
const memorySizes = ["128Mi", "256Mi", "512Mi", "1Gi"];

/**
 * @param {import("../lib/types.js").Visit} visit
 * @param {Settings} initial
 * @param {(settings: Settings) => void} changed
 */
export function settingsFields({ offer, signal }, initial, changed) {
  const access = choices("radio", "Access", [["private", "Private"], ["public", "Public"]], []);
  const accessHint = h("p", { class: "hint", "aria-live": "polite" });
  const route = input({ maxlength: 256, placeholder: "/orders/{id}" });
  const allowed = choices("checkbox", "Methods", [...new Set([...methods, "HEAD", "OPTIONS", ...initial.methods])].map((method) => [method, method]), []);
  const [origins, headers] = [input({ placeholder: "https://app.example.com" }), input({ placeholder: "Authorization, Content-Type" })];
  const credentials = h("input", { type: "checkbox" });
  const corsDetails = h("div", { class: "field" },
    field("Allowed headers", headers), h("label", { class: "check" }, credentials, "Allow cookies and other credentials"));
  const [variables, secrets, sizesId] = [variablesEditor(), secretsPicker(signal), uniqueId()];
  const memory = input({ list: sizesId, pattern: String.raw`\d+(\.\d+)?[KMGk]?i?`, title: "A size such as 256Mi or 1Gi." });
  const [timeout, entrypoint] = [input(timeoutRule), input({ maxlength: 256 })];

  const parts = {
    access: h("div", { class: "field" }, access.element, accessHint),
    route: field("Route", route, "A {name} part is a parameter, and /* at the end takes any subpath. By default it is the function’s name."),
    methods: allowed.element,
    cors: h("div", { class: "columns" }, field("Allowed origins (CORS)", origins, "The sites whose pages may call it, separated by commas, or * for all."), corsDetails),
    variables: variables.element,
    secrets: secrets.element,
    memory: h("div", {}, field("Memory", memory, "For each of its pods."), h("datalist", { id: sizesId }, ...memorySizes.map((value) => h("option", { value })))),
    timeout: field("Timeout", timeout, "In seconds."),
    entrypoint: field("Entry point", entrypoint, entrypointHint),
  };

  function showDependents() {
    accessHint.textContent = accessHints[access.values()[0]];
    corsDetails.hidden = origins.value.trim() === "";
  }

  /** @param {Settings} settings */
  function show(settings) {
    access.choose([settings.access]);
    allowed.choose(settings.methods);
    variables.show(settings.env);
    secrets.choose(settings.secrets);
    [route.value, origins.value, headers.value, credentials.checked] = [settings.route, settings.origins, settings.headers, settings.credentials];
    [memory.value, timeout.valueAsNumber, entrypoint.value] = [settings.memory, settings.timeout, settings.entrypoint];
    showDependents();
  }

  /** @param {string} language */
  function showDefaults(language) {
    const { defaultEntrypoint, exampleEntrypoint } = languageOf(language);
    [memory.placeholder, entrypoint.placeholder] = [offer.default_memory[language] ?? "", defaultEntrypoint || `Optional, as in ${exampleEntrypoint}`];
  }

  for (const part of Object.values(parts)) {
    part.addEventListener("input", () => {
      showDependents();
      changed({
        access: access.values()[0], route: route.value.trim(), methods: allowed.values(),
        origins: origins.value.trim(), headers: headers.value.trim(), credentials: credentials.checked,
        env: variables.values(), secrets: secrets.values(), memory: memory.value.trim(), timeout: timeout.valueAsNumber, entrypoint: entrypoint.value.trim(),
      });
    });
  }
  show(initial);
  return { ...parts, show, showDefaults };
}
