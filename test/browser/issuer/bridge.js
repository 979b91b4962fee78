// Joins the tests' network to the cluster's. It runs under `fission-local exec`, and its parent tells it what to do.
// A socket stays in the network in which it was opened, whichever process it is handed to.

import { connect, createServer } from "node:net";

/** @typedef {{host: string, port: number}} Address */

/** @param {Address} address Opens it, and hands the socket to the parent. */
function listen(address) {
  const server = createServer().listen(address, () => process.send("listening", server, () => server.close()));
}

/**
 * @param {import("node:net").Server} server The parent's.
 * @param {Address} target
 */
function forward(server, target) {
  server.on("connection", (client) => {
    const upstream = connect(target);
    client.on("error", () => upstream.destroy()).pipe(upstream);
    upstream.on("error", () => client.destroy()).pipe(client);
  });
  process.send("forwarding");
}

process.on("message", (order, server) => (order.listen ? listen(order.listen) : forward(server, order.forward)));
process.on("disconnect", () => process.exit());
