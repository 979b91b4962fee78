// Gives a request its rawBody and body, and leaves its stream unread.
const { isUtf8 } = require("node:buffer");
const querystring = require("node:querystring");
const zlib = require("node:zlib");
const iconv = require("iconv-lite");
const { Refusal } = require("./refusal");

/** @typedef {import("./request").Request} Request */
/** @typedef {(content: Buffer, charset: string | undefined) => unknown} Parser */

const EMPTY = Buffer.alloc(0);
const UTF8 = new TextDecoder();
const DECOMPRESSORS = new Map([
  ["gzip", zlib.gunzipSync],
  ["deflate", zlib.inflateSync],
  ["br", zlib.brotliDecompressSync],
]);
/** @type {Map<string, Parser>} */
const PARSERS = new Map([
  ["application/json", parseJson],
  ["application/x-www-form-urlencoded", parseForm],
  ["application/octet-stream", /** @type {Parser} */ ((content) => content)],
]);

/** @param {import("node:http").IncomingMessage} request */
function hasBody({ headers }) {
  return headers["transfer-encoding"] !== undefined || Number(headers["content-length"]) > 0;
}

/**
 * Must be called as soon as the headers have arrived. The result is a promise only if there is a body to wait for.
 * @param {Request} request
 * @param {number} limit in bytes
 * @returns {Promise<void> | void}
 */
function receiveBody(request, limit) {
  if (!hasBody(request)) {
    if (request.headers["content-length"] === undefined) request.rawBody = EMPTY;
    else setBody(request, EMPTY, limit);
    return;
  }
  return peek(request, limit).then((raw) => setBody(request, raw, limit));
}

/**
 * Collects what Node's parser pushes into the stream, and lets the stream's buffer grow meanwhile.
 * Reading the stream instead would use it up for the handler.
 * @param {import("node:http").IncomingMessage} request
 * @param {number} limit
 * @returns {Promise<Buffer | undefined>} undefined for a body over the limit. It stays pending if the caller hangs up.
 */
function peek(request, limit) {
  return new Promise((resolve) => {
    if (Number(request.headers["content-length"]) > limit) return resolve(undefined);
    const push = request.push;
    /** @type {Buffer[]} */
    const chunks = [];
    let length = 0;
    request.push = (/** @type {Buffer | null} */ chunk) => {
      const wantsMore = push.call(request, chunk);
      if (chunk) {
        chunks.push(chunk);
        length += chunk.length;
        if (length <= limit) return true;
      }
      request.push = push;
      resolve(chunk ? undefined : Buffer.concat(chunks, length));
      return wantsMore;
    };
  });
}

/**
 * @param {Request} request
 * @param {Buffer | undefined} raw
 * @param {number} limit
 */
function setBody(request, raw, limit) {
  request.rawBody = raw;
  const contentType = request.headers["content-type"] ?? "";
  const type = contentType.split(";", 1)[0].trim().toLowerCase();
  const required = type.startsWith("text/") ? parseText : PARSERS.get(type);
  // A type such as application/geo+json is parsed if it is short, and can be streamed if it is not.
  const parse = required ?? (raw && type.endsWith("+json") ? parseJson : undefined);
  if (!parse) return;
  if (!raw) throw tooLarge(limit);
  request.body = parse(decompress(raw, request.headers["content-encoding"], limit), charsetOf(contentType));
}

/** @param {number} limit */
function tooLarge(limit) {
  return new Refusal(413, `the request body is over the limit of ${limit} bytes (BODY_PARSER_LIMIT)`);
}

/** @param {string} contentType */
function charsetOf(contentType) {
  return /;\s*charset\s*=\s*"?([^";\s]+)/i.exec(contentType)?.[1].toLowerCase();
}

/**
 * @param {Buffer} raw
 * @param {string | undefined} encoding
 * @param {number} limit
 */
function decompress(raw, encoding, limit) {
  if (!encoding || raw.length === 0 || encoding.toLowerCase() === "identity") return raw;
  const decompressor = DECOMPRESSORS.get(encoding.toLowerCase());
  if (!decompressor) throw new Refusal(415, `the request body has the unknown Content-Encoding "${encoding}"`);
  try {
    return decompressor(raw, { maxOutputLength: limit });
  } catch (error) {
    if (error instanceof RangeError) throw tooLarge(limit);
    throw new Refusal(400, `the request body is not valid ${encoding}: ${/** @type {Error} */ (error).message}`);
  }
}

/**
 * As in a browser, a byte order mark counts for more than the stated charset.
 * @param {Buffer} content
 * @param {string | undefined} stated
 * @returns {string | undefined} undefined for a charset that is not known
 */
function encodingOf(content, stated = "utf-8") {
  const start = content.toString("latin1", 0, 4);
  if (start.startsWith("\xef\xbb\xbf")) return "utf-8";
  if (start === "\xff\xfe\0\0" || start === "\0\0\xfe\xff") return "utf-32";
  if (start.startsWith("\xff\xfe") || start.startsWith("\xfe\xff")) return "utf-16";
  return iconv.encodingExists(stated) ? stated : undefined;
}

/**
 * @param {Buffer} content
 * @param {string | undefined} charset
 */
function decode(content, charset) {
  const encoding = encodingOf(content, charset);
  if (!encoding) throw new Refusal(415, `the request body has the unknown charset "${charset}"`);
  return encoding === "utf-8" ? UTF8.decode(content) : iconv.decode(content, encoding);
}

/** @type {Parser} */
function parseText(content, charset) {
  return encodingOf(content, charset) ? decode(content, charset) : content;
}

/** @type {Parser} */
function parseJson(content, charset) {
  if (encodingOf(content, charset) === "utf-8" && !isUtf8(content)) {
    throw new Refusal(400, "the request body is not valid JSON: it is not UTF-8, and Content-Type names no other charset");
  }
  const text = decode(content, charset);
  try {
    return text === "" ? {} : JSON.parse(text);
  } catch (error) {
    throw new Refusal(400, `the request body is not valid JSON: ${/** @type {Error} */ (error).message}`);
  }
}

/** @type {Parser} */
function parseForm(content, charset = "utf-8") {
  const text = decode(content, charset);
  const unescape = (/** @type {string} */ value) =>
    value.replace(/(%[0-9a-f]{2})[!-~]*/gi, (run) => iconv.decode(unescapeBytes(run), charset));
  const inUtf8 = charset === "utf-8" || !iconv.encodingExists(charset);
  return { ...querystring.parse(text, "&", "=", { maxKeys: 0, decodeURIComponent: inUtf8 ? undefined : unescape }) };
}

/** @param {string} escaped ASCII with percent escapes */
function unescapeBytes(escaped) {
  return Buffer.from(escaped.replace(/%([0-9a-f]{2})/gi, (_, hex) => String.fromCharCode(parseInt(hex, 16))), "latin1");
}

module.exports = { charsetOf, hasBody, peek, receiveBody };
