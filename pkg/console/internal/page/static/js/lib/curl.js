// Writes a call of a function as a command.

import { pathOf, session, urlOf } from "./api.js";

/** @typedef {{query: string, body: string, contentType: string}} Call */

/** @param {string} text */
function quoted(text) {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}

/**
 * The command holds no token, so it can be shared.
 * @param {import("./types.js").Summary} fn
 * @param {Call} call
 */
export function asCurl(fn, { query, body, contentType }) {
  // As the API's invoke chooses.
  const method = !body && fn.methods.includes("GET") && !fn.methods.includes("POST") ? "GET" : "POST";
  const url = new URL(fn.methods.includes(method) ? `../fn${fn.route}` : urlOf(pathOf("functions", fn.name, "invoke")), document.baseURI);
  url.search = query;
  const env = session()?.env;
  return [
    `curl --globoff -X ${method} ${quoted(url.href)}`,
    '-H "X-Auth-Token: $TOKEN"',
    env && `-H ${quoted(`X-Auth-Env: ${env}`)}`,
    body && `-H ${quoted(`Content-Type: ${contentType}`)}`,
    body && `--data-raw ${quoted(body)}`,
  ].filter(Boolean).join(" \\\n  ");
}
