// A call of a function. The page sends it, and writes it as a curl command, from one description, so the two cannot differ.

import { ApiError, headerValue, pathOf, session, sessionHeaders, urlOf } from "./api.js";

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
const reservedHeader = /^(accept-(charset|encoding)|access-control-request-.*|connection|content-length|cookie2?|date|dnt|expect|host|keep-alive|origin|proxy-.*|referer|sec-.*|set-cookie|te|trailer|transfer-encoding|upgrade|user-agent|via|x-auth-(token|env))$/i;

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
export async function send({ method, url, headers, body }, signal) {
  const began = performance.now();
  try {
    // The token must not follow a redirect, and a function must not set a cookie on the console's origin.
    const response = await fetch(url, {
      method, body: body || undefined, signal, redirect: "manual", credentials: "omit", cache: "no-store",
      headers: [...headers.map(([name, value]) => /** @type {[string, string]} */ ([name, headerValue(value)])), ...Object.entries(sessionHeaders(session()))],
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

/**
 * The command does not hold the console's token, so it can be shared.
 * @param {Call} call
 */
export function asCurl({ method, url, publicURL, headers, body }) {
  const env = session()?.env;
  return [
    `curl --globoff ${method === "HEAD" ? "--head" : `-X ${method}`} ${quoted(publicURL ?? url)}`,
    !publicURL && '-H "X-Auth-Token: $TOKEN"',
    !publicURL && env && `-H ${quoted(`X-Auth-Env: ${env}`)}`,
    ...headers.map(([name, value]) => `-H ${quoted(`${name}: ${value}`)}`),
    body && `--data-raw ${quoted(body)}`,
  ].filter(Boolean).join(" \\\n  ");
}
