// The HTTP side of the environment protocol: two specialize endpoints, and all else for the function.
const express = require("express");
const path = require("node:path");
const { invoke } = require("./invoke");
const { Refusal, sendText } = require("./refusal");

// Not all of 127/8: sidecar proxies hand outside traffic over from 127.0.0.6.
const FETCHER_ADDRESSES = ["127.0.0.1", "::ffff:127.0.0.1", "::1"];

/**
 * @param {import("./functions").Functions} functions
 * @param {{bodyLimit: string, v1CodePath: string}} options
 */
function createApp(functions, { bodyLimit, v1CodePath }) {
  const app = express();
  app.disable("x-powered-by");
  app.disable("etag");
  app.enable("case sensitive routing");
  app.enable("strict routing");

  app.post("/specialize", fetcherOnly, async (_request, response) => {
    await functions.specialize({ filepath: v1CodePath, entryPoint: "" });
    response.status(202).end();
  });
  app.post("/v2/specialize", fetcherOnly, express.json({ type: () => true, limit: "4mb" }), async (request, response) => {
    await functions.specialize(readLoadRequest(request.body));
    response.status(202).end();
  });

  app.use(
    express.json({ limit: bodyLimit }),
    express.urlencoded({ limit: bodyLimit, extended: false }),
    express.text({ limit: bodyLimit, type: "text/*" }),
    express.raw({ limit: bodyLimit }),
    (/** @type {express.Request} */ request, /** @type {express.Response} */ response) => {
      request.body ??= {};
      invoke(functions.handlerFor(request), request, response);
    },
  );
  app.use(refuse);
  return app;
}

/**
 * @param {express.Request} request
 * @param {express.Response} _response
 * @param {express.NextFunction} next
 */
function fetcherOnly(request, _response, next) {
  if (!FETCHER_ADDRESSES.includes(request.socket.remoteAddress ?? "")) {
    throw new Refusal(403, "only the pod's own fetcher may specialize it");
  }
  next();
}

/**
 * @param {{filepath?: unknown, functionName?: unknown, FunctionMetadata?: {uid?: unknown}} | undefined} body
 * @returns {import("./functions").LoadRequest}
 */
function readLoadRequest(body) {
  const entryPoint = body?.functionName ?? "";
  if (typeof body?.filepath !== "string" || !body.filepath || typeof entryPoint !== "string") {
    throw new Refusal(400, "a specialize request needs the string filepath, and functionName must be a string");
  }
  const filepath = path.resolve(body.filepath);
  const uid = body.FunctionMetadata?.uid;
  const shared = typeof uid === "string" && uid !== "" && path.basename(filepath).startsWith(uid);
  return { filepath, entryPoint, sharedUid: shared ? uid : undefined };
}

/**
 * Answers our own refusals and those of the body parsers.
 * @param {Error & {status: number, expose?: boolean, type?: string, limit?: number}} error
 * @param {express.Request} _request
 * @param {express.Response} response
 * @param {express.NextFunction} _next Express knows an error handler by its four parameters
 */
function refuse(error, _request, response, _next) {
  if (error.type === "entity.too.large") {
    sendText(response, 413, `the request body is over the limit of ${error.limit} bytes (BODY_PARSER_LIMIT)`);
  } else if (error instanceof Refusal) {
    sendText(response, error.status, error.message);
  } else if (error.expose) {
    sendText(response, error.status, `cannot read the request body: ${error.message}`);
  } else {
    console.log("the runtime failed:", error);
    sendText(response, 500, "Internal Server Error");
  }
}

module.exports = { createApp };
