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
  /** How many parts of the call are in progress, such as the handler and the response. */
  #holds = 0;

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
   * Keeps the call in progress until release is called. Only then does its output have its ID: a timer, a socket or a pool
   * that it has made stays in its context for good, and may work for later calls.
   */
  hold() {
    this.#holds++;
  }

  release() {
    if (--this.#holds === 0) this.endLines();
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
        this.hold();
        try {
          return emit.call(emitter, event, ...args);
        } catch (error) {
          this.fail(error);
          return true;
        } finally {
          this.release();
        }
      });
    };
  }

  /**
   * Returns the lines that the output completes, tagged.
   * @param {object} stream
   * @param {string} bytes
   * @returns {string}
   */
  tag(stream, bytes) {
    if (this.#holds === 0) {
      if (this !== background) return background.tag(stream, bytes);
      // No later event would end a line that is begun outside a call.
      if (!bytes.endsWith("\n")) setImmediate(() => this.endLines());
    }
    this.#lines ??= new Lines(this.#requestId);
    return this.#lines.add(stream, bytes);
  }

  /** Ends and prints the unfinished lines. */
  endLines() {
    this.#lines?.end();
    if (this.#holds === 0 && this !== background) background.endLines();
  }

  /**
   * @param {string} heading
   * @param {unknown} error
   */
  report(heading, error) {
    this.endLines();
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

module.exports = { Call };
