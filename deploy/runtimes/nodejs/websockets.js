// Hands WebSocket connections to (ws, clients) handlers.
const { STATUS_CODES } = require("node:http");
const { WebSocketServer } = require("ws");
const { findFunction } = require("./app");
const { Call } = require("./call");

const GOING_AWAY = 1001;
const INTERNAL_ERROR = 1011;

/**
 * Other upgrade offers, such as h2c, are served as ordinary requests.
 * @param {import("node:http").IncomingMessage} request
 */
function wantsWebSocket(request) {
  return request.headers.upgrade?.toLowerCase() === "websocket";
}

class WebSockets {
  #functions;
  /**
   * One server for each handler, so that functions in one pod do not see each other's clients.
   * @type {Map<import("./functions").Handler, WebSocketServer>}
   */
  #servers = new Map();

  /** @param {import("./functions").Functions} functions */
  constructor(functions) {
    this.#functions = functions;
  }

  /**
   * @param {import("./request").Request} request
   * @param {import("node:stream").Duplex} socket
   * @param {Buffer} head
   */
  accept(request, socket, head) {
    let loaded;
    try {
      loaded = findFunction(this.#functions, request);
    } catch (error) {
      refuseUpgrade(socket, /** @type {import("./refusal").Refusal} */ (error));
      return;
    }
    const { handler, code } = loaded;
    const server = this.#servers.get(handler) ?? new WebSocketServer({ noServer: true });
    this.#servers.set(handler, server);
    server.handleUpgrade(request, socket, head, async (ws) => {
      const call = new Call(code, request);
      call.adopt(ws);
      call.hold();
      ws.once("close", () => call.release());
      ws.on("error", (error) => console.log("WebSocket error:", error.message));
      call.hold();
      try {
        await call.run(() => handler(ws, server.clients));
      } catch (error) {
        call.fail(error);
        ws.close(INTERNAL_ERROR);
      } finally {
        call.release();
      }
    });
  }

  closeAll() {
    for (const server of this.#servers.values()) {
      for (const ws of server.clients) ws.close(GOING_AWAY);
    }
  }
}

/**
 * @param {import("node:stream").Duplex} socket
 * @param {import("./refusal").Refusal} refusal
 */
function refuseUpgrade(socket, { status, message }) {
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\nContent-Type: text/plain; charset=utf-8`;
  socket.on("error", () => socket.destroy());
  socket.end(`${head}\r\n\r\n${message}\n`, () => socket.destroy());
}

module.exports = { WebSockets, wantsWebSocket };
