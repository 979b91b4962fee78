// Follows a call through its timers, promises and events, so that its output and its errors can be tied to it.
const { AsyncLocalStorage } = require("node:async_hooks");
const { Lines } = require("./output");
const { sendText } = require("./refusal");
const { describeError } = require("./traces");

/** @type {AsyncLocalStorage<Call>} */
const current = new AsyncLocalStorage();

/** A request, a WebSocket connection, or the loading of a function. */
class Call {
  #code;
  #response;
  #requestId;
  /** @type {Lines | undefined} */
  #lines;
  #ended = false;

  /**
   * @param {import("./package").Package} [code]
   * @param {import("node:http").IncomingMessage} [request]
   * @param {import("node:http").ServerResponse} [response]
   */
  constructor(code, request, response) {
    this.#code = code;
    this.#requestId = String(request?.headers["x-fission-request-id"] ?? "");
    this.#response = response;
  }

  static current() {
    return current.getStore() ?? background;
  }

  /**
   * @template T
   * @param {() => T} work
   */
  run(work) {
    return current.run(this, work);
  }

  /**
   * Makes the emitter's listeners part of this call. Their events come from a socket, which is older than the call.
   * @param {import("node:events").EventEmitter} emitter
   */
  adopt(emitter) {
    const emit = emitter.emit;
    emitter.emit = (event, ...args) => {
      if (emitter.listenerCount(event) === 0) return emit.call(emitter, event, ...args);
      return this.run(() => {
        try {
          return emit.call(emitter, event, ...args);
        } catch (error) {
          this.fail(error);
          return true;
        }
      });
    };
  }

  /**
   * Returns the lines that the output completes, tagged.
   * @param {object} stream
   * @param {string} bytes
   */
  tag(stream, bytes) {
    this.#lines ??= new Lines(this.#requestId);
    // No later event would end a line that is begun after the call.
    if (this.#ended && !bytes.endsWith("\n")) setImmediate(() => this.end());
    return this.#lines.add(stream, bytes);
  }

  end() {
    this.#ended = true;
    this.#lines?.end();
  }

  /**
   * @param {string} heading
   * @param {unknown} error
   */
  report(heading, error) {
    this.#lines?.end();
    this.run(() => process.stdout.write(`${heading}: ${describeError(error, this.#code)}\n`));
  }

  /**
   * Logs the error, and answers the caller if it is still waiting.
   * @param {unknown} error
   */
  fail(error) {
    this.report("the function failed", error);
    const response = this.#response;
    if (!response || response.writableEnded) return;
    if (response.headersSent) {
      // Ending it would pass a partial body off as whole.
      response.destroy();
      return;
    }
    for (const name of response.getHeaderNames()) response.removeHeader(name);
    sendText(response, 500, "Internal Server Error");
  }
}

/** Stands for whatever runs outside all calls. */
const background = new Call();
background.end();

module.exports = { Call };
