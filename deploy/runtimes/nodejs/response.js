// The response that a handler gets, and how a returned {status, body, headers} is written to it.
const { isUtf8 } = require("node:buffer");
const { ServerResponse } = require("node:http");
const { pipeline } = require("node:stream/promises");
const express = require("express");
const iconv = require("iconv-lite");
const { charsetOf } = require("./body");

/** @typedef {{status?: number | string, body?: any, headers?: object}} Reply */

const JSON_TYPE = "application/json; charset=utf-8";
const NEVER_FRESH = { value: false, configurable: true };

/**
 * @template {import("node:http").IncomingMessage} Request
 * @extends {ServerResponse<Request>}
 */
class Response extends ServerResponse {
  locals = Object.create(null);
}

/**
 * Express adds a charset to a Content-Type that the handler set, or changes it, and turns the reply to a conditional request
 * into 304. These replacements leave both alone.
 * @type {ThisType<express.Response> & Record<string, (...args: any[]) => unknown>}
 */
const EXACT_REPLY = {
  set(...args) {
    const [name, value] = args;
    const isMediaType = typeof value === "string" && value.includes("/") && name.toLowerCase() === "content-type";
    return isMediaType ? this.setHeader(name, value) : Reflect.apply(express.response.set, this, args);
  },
  header(...args) {
    return Reflect.apply(this.set, this, args);
  },
  json(value) {
    if (!this.hasHeader("content-type")) this.setHeader("Content-Type", JSON_TYPE);
    return express.response.json.call(this, value);
  },
  send(body) {
    const isTyped = typeof body === "string" && this.hasHeader("content-type");
    // Hidden only from Express: the handler may ask request.fresh, and answer 304 itself.
    Object.defineProperty(this.req, "fresh", NEVER_FRESH);
    try {
      return express.response.send.call(this, isTyped ? encodeText(this, body) : body);
    } finally {
      Reflect.deleteProperty(this.req, "fresh");
    }
  },
};

/**
 * Encodes in the charset that the response names, by default UTF-8.
 * @param {ServerResponse} response
 * @param {string} text
 */
function encodeText(response, text) {
  const charset = charsetOf(String(response.getHeader("content-type") ?? "")) ?? "utf-8";
  return charset !== "utf-8" && iconv.encodingExists(charset) ? iconv.encode(text, charset) : Buffer.from(text);
}

/**
 * Node sends each character of a header as one byte. Text becomes UTF-8, unless its characters already are
 * the bytes of UTF-8, as in a header that was copied from the request.
 * @param {unknown} value
 */
function encodeHeader(value) {
  const text = String(value);
  const isBytes = !/[\x80-\uffff]/.test(text) || (!/[\u0100-\uffff]/.test(text) && isUtf8(Buffer.from(text, "latin1")));
  return isBytes ? text : Buffer.from(text).toString("latin1");
}

/**
 * @param {express.Response} response
 * @param {object} headers an object, or pairs as in a Headers or a Map
 */
function setHeaders(response, headers) {
  const pairs = Symbol.iterator in headers ? /** @type {Iterable<[string, unknown]>} */ (headers) : Object.entries(headers);
  const seen = new Set(["set-cookie"]);
  for (const [name, value] of pairs) {
    const values = [value].flat().map(encodeHeader);
    if (seen.has(name.toLowerCase())) response.appendHeader(name, values);
    else response.set(name, values.length === 1 ? values[0] : values);
    seen.add(name.toLowerCase());
  }
}

/**
 * @param {ServerResponse} response
 * @param {unknown} body
 * @returns {[content: Uint8Array, defaultType?: string]}
 */
function serialize(response, body) {
  if (body === undefined || body === null) return [Buffer.alloc(0)];
  if (typeof body === "string") return [encodeText(response, body), "text/html; charset=utf-8"];
  if (ArrayBuffer.isView(body)) return [Buffer.from(body.buffer, body.byteOffset, body.byteLength), "application/octet-stream"];
  if (body instanceof ArrayBuffer) return [Buffer.from(body), "application/octet-stream"];
  return [encodeText(response, JSON.stringify(body)), JSON_TYPE];
}

/**
 * Writes what a handler has returned, or has passed to its callback.
 * @param {express.Response} response
 * @param {Reply} reply
 */
async function sendReply(response, { status = 200, body, headers }) {
  const code = Number(status);
  if (!Number.isInteger(code) || code < 200 || code > 999) {
    throw new RangeError(`the function's status must be a number from 200 to 999, not ${JSON.stringify(status)}`);
  }
  if (headers) setHeaders(response, headers);
  if (code === 204) response.removeHeader("content-length");
  const isEmpty = code === 204 || code === 304;
  const isHead = response.req.method === "HEAD";

  if (typeof body?.[Symbol.asyncIterator] === "function") {
    response.writeHead(code).flushHeaders();
    if (!isEmpty && !isHead) return pipeline(body, response);
    // Nobody would get the stream, which may be endless.
    response.end();
    if (body.destroy) body.destroy();
    else await body[Symbol.asyncIterator]().return?.();
    return;
  }
  if (isEmpty) {
    response.writeHead(code).end();
    return;
  }

  const [content, defaultType] = serialize(response, body);
  if (defaultType && !response.hasHeader("content-type")) response.setHeader("Content-Type", defaultType);
  const length = (isHead && content.length === 0 && response.getHeader("content-length")) || content.length;
  // The length goes last: Node garbles a Content-Disposition beyond ASCII that comes after it.
  response.removeHeader("content-length");
  if (!response.hasHeader("transfer-encoding")) response.setHeader("Content-Length", length);
  response.writeHead(code).end(content);
}

module.exports = { EXACT_REPLY, Response, sendReply };
