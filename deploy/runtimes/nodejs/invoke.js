// Calls an HTTP handler and turns what it returns, calls back or throws into a response.
const { STATUS_CODES } = require("node:http");
const { Call } = require("./call");
const { sendText } = require("./refusal");
const { sendReply } = require("./response");

/**
 * @param {import("./functions").Loaded} loaded
 * @param {import("./request").Request} request
 * @param {import("express").Response} response
 */
function invoke({ handler, code }, request, response) {
  const call = new Call(code, request, response);
  call.hold();
  response.once("close", () => call.release());
  call.adopt(request);
  call.adopt(response);

  /** @type {(status?: number, body?: unknown, headers?: object) => void} */
  const callback = (status, body, headers) => {
    // No status means that the handler answers through context.response.
    if (!status) return;
    call.hold();
    sendReply(response, { status, body, headers })
      .catch((error) => call.fail(error))
      .finally(() => call.release());
  };
  request.res = response;
  // Express's sendFile, format and render report here, with a status if the request is at fault.
  request.next = (error) => {
    const status = error ? Object(error).status : 404;
    if (status < 500 && !response.headersSent) sendText(response, status, STATUS_CODES[status] ?? "");
    else call.fail(error);
  };
  let piped = false;
  response.on("pipe", () => (piped = true));

  call.run(async () => {
    call.hold();
    try {
      const returned = handler({ request, response }, callback);
      const result = await returned;
      if (response.headersSent || piped) return;
      if (handler.length >= 2 && !(returned instanceof Promise && isReply(result))) return;
      if (result === undefined) throw new TypeError("the function returned nothing and sent no response");
      if (result === response || isEmptyObject(result)) return;
      await sendReply(response, isReply(result) ? result : { body: result });
    } catch (error) {
      call.fail(error);
    } finally {
      call.release();
    }
  });
}

/**
 * @param {unknown} value
 * @returns {value is import("./response").Reply}
 */
function isReply(value) {
  return typeof value === "object" && value !== null && ("status" in value || "body" in value);
}

/** @param {unknown} value */
function isEmptyObject(value) {
  return value?.constructor === Object && Object.keys(value).length === 0;
}

module.exports = { invoke };
