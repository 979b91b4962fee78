// Calls an HTTP handler and turns what it returns, calls back or throws into a response.
const { AsyncLocalStorage } = require("node:async_hooks");
const { pipeline } = require("node:stream/promises");
const { sendText } = require("./refusal");

/** @typedef {import("express").Response} Response */

/**
 * Ties an exception in a timer or an event listener to the call that set it up.
 * @type {AsyncLocalStorage<Response>}
 */
const currentResponse = new AsyncLocalStorage();

/**
 * @param {import("./functions").Handler} handler
 * @param {import("express").Request} request
 * @param {Response} response
 */
function invoke(handler, request, response) {
  /** @type {(status?: number, body?: unknown, headers?: object) => void} */
  const callback = (status, body, headers) => {
    // No status means that the handler answers through context.response.
    if (status) send(response, { status, body, headers }).catch((error) => fail(response, error));
  };
  let piped = false;
  response.once("pipe", () => (piped = true));

  currentResponse.run(response, async () => {
    try {
      const returned = handler({ request, response }, callback);
      const result = await returned;
      if (response.headersSent || piped) return;
      if (handler.length >= 2 && !(returned instanceof Promise && isReply(result))) return;
      if (result === undefined) throw new TypeError("the function returned nothing and sent no response");
      if (result === response || isEmptyObject(result)) return;
      await send(response, isReply(result) ? result : { body: result });
    } catch (error) {
      fail(response, error);
    }
  });
}

/** @typedef {{status?: number | string, body?: any, headers?: object}} Reply */

/**
 * @param {unknown} value
 * @returns {value is Reply}
 */
function isReply(value) {
  return typeof value === "object" && value !== null && ("status" in value || "body" in value);
}

/** @param {unknown} value */
function isEmptyObject(value) {
  return value?.constructor === Object && Object.keys(value).length === 0;
}

/**
 * @param {Response} response
 * @param {Reply} reply
 */
async function send(response, { status = 200, body, headers }) {
  const code = Number(status);
  if (!Number.isInteger(code) || code < 200 || code > 999) {
    throw new RangeError(`the function's status must be a number from 200 to 999, not ${JSON.stringify(status)}`);
  }
  response.status(code);
  if (headers) response.set(headers instanceof Headers ? Object.fromEntries(headers) : headers);
  if (typeof body?.[Symbol.asyncIterator] === "function") {
    response.flushHeaders();
    await pipeline(body, response);
  } else {
    response.send(body);
  }
}

/**
 * @param {Response | undefined} response
 * @param {unknown} error
 */
function fail(response, error) {
  console.log("the function failed:", error);
  if (!response || response.writableEnded) return;
  if (response.headersSent) {
    // Ending it would pass a partial body off as whole.
    response.destroy();
    return;
  }
  for (const name of response.getHeaderNames()) response.removeHeader(name);
  sendText(response, 500, "Internal Server Error");
}

/** @param {unknown} error an uncaught exception */
function failCurrentCall(error) {
  fail(currentResponse.getStore(), error);
}

module.exports = { invoke, failCurrentCall };
