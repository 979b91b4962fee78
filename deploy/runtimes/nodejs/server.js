// Starts the runtime: listens, survives the function's stray errors, and drains on SIGTERM.
const http = require("node:http");
const path = require("node:path");
const bytes = require("bytes");
const { App } = require("./app");
const { Call } = require("./call");
const { Functions } = require("./functions");
const { shareLibraries } = require("./libraries");
const { filterOutput } = require("./output");
const { Request } = require("./request");
const { Response } = require("./response");
const { WebSockets, wantsWebSocket } = require("./websockets");

// The settings are read before a function's variables can replace them.
const bodyLimit = bytes.parse(process.env.BODY_PARSER_LIMIT || "1mb");
if (!bodyLimit) throw new Error("BODY_PARSER_LIMIT must be a size, such as 10mb");
const v1CodePath = path.resolve(process.env.V1_CODE_PATH || "/userfunc/user");

// Taken before the loader wraps it.
const exit = process.exit.bind(process);
const functions = new Functions();
const webSockets = new WebSockets(functions);
const app = new App(functions, { bodyLimit, v1CodePath });
// Node's own frames, which are not shown, would fill the default of 10 when a require fails.
Error.stackTraceLimit = 25;
shareLibraries();
filterOutput((stream, output) => Call.current().tag(stream, output));

const server = http.createServer({
  IncomingMessage: Request,
  ServerResponse: Response,
  maxHeaderSize: 256 * 1024,
  // Node would keep only the first of some repeated headers, such as Authorization.
  joinDuplicateHeaders: true,
  keepAlive: true,
  shouldUpgradeCallback: wantsWebSocket,
});
server.maxHeadersCount = 0;
// The router owns every deadline, and must be the one to close an idle connection.
server.requestTimeout = 0;
server.headersTimeout = 0;
server.keepAliveTimeout = 0;
server.on("request", (request, response) => app.serve(request, response));
server.on("checkContinue", (request, response) => app.serve(request, response, true));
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
  process.on("unhandledRejection", (reason) => Call.current().report("unhandled rejection", reason));
  process.on("uncaughtException", (error) => Call.current().fail(error));
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  console.log(`listening on port ${port}`);
});
