// The request that a handler gets: Express's, filled in from the router's headers.
const { IncomingMessage } = require("node:http");
const querystring = require("node:querystring");

const TOKEN_HEADER = "x-fission-auth-token";
const PARAM_PREFIX = "x-fission-params-";
const NON_ASCII = /[\x80-\xff]/;

/**
 * Node gives each byte of a header as one character.
 * @param {string} bytes
 */
function decodeUtf8(bytes) {
  return NON_ASCII.test(bytes) ? Buffer.from(bytes, "latin1").toString() : bytes;
}

/**
 * Unlike Express's own parser, this one does not stop at 1000 keys.
 * @param {string | null} query
 */
function parseQuery(query) {
  return querystring.parse(query ?? "", "&", "=", { maxKeys: 0 });
}

class Request extends IncomingMessage {
  /** @type {string | undefined} */
  #token;
  // These are fields, and not getters, so that they outlast a handler that passes the request to an Express app of its own.
  protocol = "http";
  baseUrl = "";
  originalUrl = "";
  /** @type {Record<string, string>} */
  params = {};
  /** @type {unknown} */
  body = {};
  /** @type {Buffer | undefined} */
  rawBody;
  /** @type {import("node:http").ServerResponse | undefined} */
  res;
  /** @type {((error?: unknown) => void) | undefined} */
  next;

  /** @param {Request} request */
  static tokenOf(request) {
    return request.#token;
  }

  /**
   * Node's parser calls this with the names and values, from which headers, rawHeaders and headersDistinct all derive.
   * It is the one place where a header can be changed in all three.
   * @param {string[] | undefined} lines
   */
  _addHeaderLines(lines = []) {
    const kept = [];
    for (let i = 0; i < lines.length; i += 2) {
      const name = lines[i].toLowerCase();
      if (name === TOKEN_HEADER) this.#token = lines[i + 1];
      else kept.push(lines[i], name.startsWith(PARAM_PREFIX) ? decodeUtf8(lines[i + 1]) : lines[i + 1]);
    }
    // @ts-expect-error Node's types leave the method out.
    super._addHeaderLines(kept, kept.length);
  }
}

/**
 * Sets what the router knows of the caller's URL.
 * @param {Request} request
 */
function applyRoute(request) {
  const headers = /** @type {Record<string, string | undefined>} */ (request.headers);
  if (/^https\s*(,|$)/i.test(headers["x-forwarded-proto"] ?? "")) request.protocol = "https";
  request.baseUrl = headers["x-forwarded-prefix"] ?? "";
  request.originalUrl = headers["x-fission-full-url"] ?? request.url ?? "";

  const exact = headers["x-fission-route-params"];
  if (exact !== undefined) {
    request.params = Object.fromEntries(new URLSearchParams(exact));
    return;
  }
  // Stock Fission's router sends only these, whose names have lost their case.
  for (const name in headers) {
    if (name.startsWith(PARAM_PREFIX)) request.params[name.slice(PARAM_PREFIX.length)] = headers[name] ?? "";
  }
}

module.exports = { Request, applyRoute, parseQuery };
