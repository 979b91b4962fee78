// Starts the runtime: listens, survives the function's stray errors, and drains on SIGTERM.
const http = require("node:http");
const { createApp } = require("./app");
const { Functions } = require("./functions");
const { failCurrentCall } = require("./invoke");
const { WebSockets, wantsWebSocket } = require("./websockets");

// Taken before the loader wraps it.
const exit = process.exit.bind(process);
const functions = new Functions();
const webSockets = new WebSockets(functions);
const app = createApp(functions, {
  bodyLimit: process.env.BODY_PARSER_LIMIT || "1mb",
  v1CodePath: process.env.V1_CODE_PATH || "/userfunc/user",
});

const server = http.createServer({ maxHeaderSize: 256 * 1024, keepAlive: true, shouldUpgradeCallback: wantsWebSocket }, app);
// The router owns every deadline, and must be the one to close an idle connection.
server.requestTimeout = 0;
server.headersTimeout = 0;
server.keepAliveTimeout = 0;
server.on("upgrade", (request, socket, head) => webSockets.accept(request, socket, head));

function drain() {
  server.close(() => exit(0));
  webSockets.closeAll();
  // close() leaves alone the connections that fall idle after it.
  setInterval(() => server.closeIdleConnections(), 20);
}

server.listen(Number(process.env.PORT || 8888), () => {
  process.on("SIGTERM", drain);
  process.on("SIGINT", drain);
  process.on("unhandledRejection", (reason) => console.log("unhandled rejection:", reason));
  process.on("uncaughtException", failCurrentCall);
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`listening on port ${port}`);
});
