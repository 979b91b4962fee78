// A call of a function. The page sends it, and writes it as a curl command, from one description, so the two cannot differ.

import { session, sessionHeaders } from "../session/store.js";
import { pathOf, withSession } from "./api.js";
import { ApiError, headerValue, urlOf } from "./http.js";

/** @typedef {import("./types.js").Summary} Summary */

/**
 * What the user typed. `parameters` has the values of the route's {name} parts, and under "*" its subpath.
 * @typedef {{method: string, parameters: Record<string, string>, query: string, headers: string, body: string}} Typed
 */
/** @typedef {{method: string, url: string, publicURL?: string, headers: [string, string][], body: string}} Call */
/** @typedef {{status: number, latency: number, text: string, contentType: string, truncated: boolean, invocation: string | null}} Outcome A redirect has the status 0. */

const maxReply = 1 << 20;
const variablePart = /\{([^}]+)\}|\/\*$/g;
// A browser drops these without a word, and curl would send them.
const reservedHeader = /^(accept-(charset|encoding)|access-control-request-.*|connection|content-length|cookie2?|date|dnt|expect|host|keep-alive|origin|proxy-.*|referer|sec-.*|set-cookie|te|trailer|transfer-encoding|upgrade|user-agent|via|x-auth-(token|env)|x-tenant)$/i;

/** @param {string} route */
export function parametersOf(route) {
  return [...route.matchAll(variablePart)].map(([, name]) => name ?? "*");
}

/** @param {string} method */
export function takesBody(method) {
  return method !== "GET" && method !== "HEAD";
}

/**
 * @param {string} template
 * @param {Record<string, string>} parameters
 */
function filled(template, parameters) {
  return template.replaceAll(variablePart, (_, name) => {
    const value = parameters[name ?? "*"] ?? "";
    if (name && !value) throw new Error(`give the parameter “${name}” a value.`);
    const segments = name ? [value] : value.replace(/^\//, "").split("/");
    // It would lead out of the route.
    if (segments.some((segment) => /^\.\.?$/.test(segment))) throw new Error("a part of the path cannot be . or ..");
    return name ? pathOf(value) : `/${pathOf(...segments)}`;
  });
}

/**
 * @param {string} text
 * @returns {[string, string][]}
 */
function parseHeaders(text) {
  return text.split("\n").filter((line) => line.trim()).map((line) => {
    const [, name, value] = /^\s*([\w!#$%&'*+.^`|~-]+):\s*(\S.*?)\s*$/.exec(line) ?? [];
    if (!name) throw new Error(`write the header “${line}” as Name: value.`);
    if (reservedHeader.test(name)) throw new Error(`this page cannot set the header ${name}. Leave it out here, and add it to the curl command.`);
    return [name, value];
  });
}

/**
 * @param {Summary} fn
 * @param {Typed} typed
 * @returns {Call}
 */
export function callOf(fn, { method, parameters, query, ...typed }) {
  const [headers, body] = [parseHeaders(typed.headers), takesBody(method) ? typed.body : ""];
  if (body && !headers.some(([name]) => name.toLowerCase() === "content-type")) {
    headers.push(["Content-Type", /^\s*[[{]/.test(body) ? "application/json" : "text/plain"]);
  }
  const withQuery = (/** @type {string} */ address) => Object.assign(new URL(address, document.baseURI), { search: query }).href;
  // A function's URL leaves out the /* of its route.
  const publicTemplate = fn.access === "public" && fn.url && (fn.route.endsWith("/*") ? `${fn.url.replace(/\/$/, "")}/*` : fn.url);
  return {
    method, headers, body,
    url: withQuery(fn.route ? `../fn${filled(fn.route, parameters)}` : urlOf(pathOf("functions", fn.name, "invoke"))),
    publicURL: publicTemplate ? withQuery(filled(publicTemplate, parameters)) : undefined,
  };
}

/**
 * @param {Call} call
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
export function send(call, signal) {
  return withSession(async (current) => {
    const outcome = await fetchOutcome(call, sessionHeaders(current), signal);
    // A function's own 401 has an invocation. That call has run, so it is a result, and must not be repeated.
    if (outcome.status === 401 && !outcome.invocation) throw new ApiError(401, "the console no longer accepts your token");
    return outcome;
  }, { signal });
}

/**
 * @param {Call} call
 * @param {Record<string, string>} credentials
 * @param {AbortSignal} signal
 * @returns {Promise<Outcome>}
 */
async function fetchOutcome({ method, url, headers, body }, credentials, signal) {
  const began = performance.now();
  try {
    // The token must not follow a redirect, and a function must not set a cookie on the console's origin.
    const response = await fetch(url, {
      method, body: body || undefined, signal, redirect: "manual", credentials: "omit", cache: "no-store",
      headers: [...headers.map(([name, value]) => /** @type {[string, string]} */ ([name, headerValue(value)])), ...Object.entries(credentials)],
    });
    const reply = await readStart(response);
    return {
      status: response.status, latency: Math.round(performance.now() - began), contentType: response.headers.get("Content-Type") ?? "",
      text: await reply.slice(0, maxReply).text(), truncated: reply.size > maxReply, invocation: response.headers.get("X-Fission-Request-Id"),
    };
  } catch {
    throw new ApiError(0, "no whole reply came. The function may have run.");
  }
}

/** @param {Response} response */
async function readStart(response) {
  const reader = response.body?.getReader();
  const chunks = [];
  for (let size = 0; reader && size <= maxReply; ) {
    const { done, value } = await reader.read();
    if (done) break;
    chunks.push(value);
    size += value.length;
  }
  await reader?.cancel();
  return new Blob(chunks);
}

/** @param {string} text It becomes one word of a shell's command. */
export function quoted(text) {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/** The session's headers as options of curl, with a variable in place of the token. */
export function commandHeaders() {
  const { env, tenant } = session() ?? {};
  return ['-H "X-Auth-Token: $TOKEN"', env && `-H ${quoted(`X-Auth-Env: ${env}`)}`, tenant && `-H ${quoted(`X-Tenant: ${tenant}`)}`].filter(Boolean);
}

/**
 * The command does not hold the console's token, so it can be shared.
 * @param {Call} call
 */
export function asCurl({ method, url, publicURL, headers, body }) {
  return [
    `curl --globoff ${method === "HEAD" ? "--head" : `-X ${method}`} ${quoted(publicURL ?? url)}`,
    ...(publicURL ? [] : commandHeaders()),
    ...headers.map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
    body && `--data-raw ${quoted(body)}`,
  ].filter(Boolean).join(" \\\n  ");
}
