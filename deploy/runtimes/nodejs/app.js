// The HTTP side of the environment protocol: the hello, two specialize endpoints, and all else for the function.
const express = require("express");
const { hasBody, peek, receiveBody } = require("./body");
const { invoke } = require("./invoke");
const { Refusal, sendText } = require("./refusal");
const { Request, applyRoute, parseQuery } = require("./request");
const { EXACT_REPLY, Response } = require("./response");
const { readLoadRequest } = require("./specialize");

/** @typedef {import("./functions").Functions} Functions */
/** @typedef {import("node:http").ServerResponse} ServerResponse */

// Not all of 127/8: sidecar proxies hand outside traffic over from 127.0.0.6.
const AGENT_ADDRESSES = ["127.0.0.1", "::ffff:127.0.0.1", "::1"];
// Room for 512 KiB of variables, of which JSON may spell each byte with six.
const MAX_SPECIALIZE_BYTES = 8 << 20;

class App {
  #functions;
  #options;

  /**
   * @param {Functions} functions
   * @param {{bodyLimit: number, v1CodePath: string}} options
   */
  constructor(functions, options) {
    this.#functions = functions;
    this.#options = options;
    // Express's router is not used. It would swap these prototypes into each request and response, which is slow.
    const app = express().disable("etag").set("query parser", parseQuery);
    Object.setPrototypeOf(Request.prototype, app.request);
    Object.setPrototypeOf(Response.prototype, Object.assign(app.response, EXACT_REPLY));
  }

  /**
   * @param {Request} request
   * @param {ServerResponse} response
   * @param {boolean} [awaitsContinue] whether the caller holds its body back until it is asked for it
   */
  async serve(request, response, awaitsContinue = false) {
    try {
      const { method, url = "" } = request;
      const path = url.split("?", 1)[0];
      const challenge = request.headers["x-fission-auth-challenge"];
      if (method === "OPTIONS" && path === "/fission-runtime" && challenge !== undefined) {
        this.#hello(String(challenge), request, response);
      } else if (method === "POST" && (path === "/specialize" || path === "/v2/specialize")) {
        if (!AGENT_ADDRESSES.includes(request.socket.remoteAddress ?? "")) {
          throw new Refusal(403, "only the pod's own agent may specialize it");
        }
        if (awaitsContinue) response.writeContinue();
        await this.#specialize(request, path === "/specialize" ? this.#options.v1CodePath : undefined);
        response.writeHead(202, { "Content-Length": 0 }).end();
      } else if (method === "GET" && path === "/healthz" && isStranger(this.#functions, request)) {
        leaveBodyUnread(request, response);
        response.writeHead(200, { "Content-Length": 0 }).end();
      } else {
        const loaded = findFunction(this.#functions, request);
        if (awaitsContinue) response.writeContinue();
        applyRoute(request);
        const receiving = receiveBody(request, this.#options.bodyLimit);
        if (receiving) await receiving;
        invoke(loaded, request, /** @type {express.Response} */ (response));
      }
    } catch (error) {
      refuse(error, request, response);
    }
  }

  /**
   * @param {string} challenge
   * @param {Request} request
   * @param {ServerResponse} response
   */
  #hello(challenge, request, response) {
    const { credential } = this.#functions;
    if (credential) response.setHeader("X-Fission-Auth-Proof", credential.proof(challenge));
    leaveBodyUnread(request, response);
    response.writeHead(200, { "Content-Length": 0, "X-Fission-Runtime-Features": "credential, variables" }).end();
  }

  /**
   * @param {Request} request
   * @param {string | undefined} v1CodePath
   */
  async #specialize(request, v1CodePath) {
    const content = await peek(request, MAX_SPECIALIZE_BYTES);
    if (!content) throw new Refusal(413, `a specialize request is limited to ${MAX_SPECIALIZE_BYTES} bytes`);
    await this.#functions.specialize(readLoadRequest(content, v1CodePath));
  }
}

/**
 * @param {Functions} functions
 * @param {Request} request
 */
function isStranger({ credential }, request) {
  return credential !== undefined && !credential.admits(Request.tokenOf(request));
}

/**
 * Returns the function that the request may call, or throws a Refusal.
 * @param {Functions} functions
 * @param {Request} request
 */
function findFunction(functions, request) {
  if (isStranger(functions, request)) throw new Refusal(401, "this pod takes calls only from Fission's router");
  return functions.find(request);
}

/**
 * To keep the connection, Node would read and discard a body of any length.
 * @param {Request} request
 * @param {ServerResponse} response
 */
function leaveBodyUnread(request, response) {
  if (hasBody(request)) response.setHeader("Connection", "close");
}

/**
 * @param {unknown} error
 * @param {Request} request
 * @param {ServerResponse} response
 */
function refuse(error, request, response) {
  if (!(error instanceof Refusal)) {
    console.log("the runtime failed:", error);
    sendText(response, 500, "Internal Server Error");
    return;
  }
  // The router is still sending a body that gets 413, and could miss an answer on a connection that closes.
  if ([401, 403, 503].includes(error.status)) leaveBodyUnread(request, response);
  sendText(response, error.status, error.message);
}

module.exports = { App, findFunction };
