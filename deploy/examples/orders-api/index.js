// A REST API that a page of another origin calls, at the route /orders/{id}. The router answers the browser's
// preflights and adds the CORS headers, so this code has only to check the caller's token.

const { createHash, timingSafeEqual } = require("node:crypto");

// Stands in for a database. Each pod has its own copy, which ends with the pod.
const orders = new Map([["1", { item: "Teapot", quantity: 1 }]]);

const digest = (text) => createHash("sha256").update(text).digest();
const refusal = (status, error, headers) => ({ status, headers, body: { error } });

function isAuthorized(header = "") {
  const [, token] = /^Bearer (.+)$/i.exec(header) ?? [];
  const expected = process.env.API_TOKEN;
  // Digests have one length, so the time that the comparison takes tells nothing of the secret.
  return Boolean(token && expected) && timingSafeEqual(digest(token), digest(expected));
}

function put(id, { item, quantity } = {}) {
  if (typeof item !== "string" || item === "" || !Number.isInteger(quantity) || quantity < 1) {
    return refusal(400, 'send JSON such as {"item": "Teapot", "quantity": 2}');
  }
  const status = orders.has(id) ? 200 : 201;
  orders.set(id, { item, quantity });
  return { status, body: { id, item, quantity } };
}

module.exports = async function ({ request }) {
  if (!isAuthorized(request.headers.authorization)) {
    return refusal(401, "send the header Authorization: Bearer <token>", { "WWW-Authenticate": "Bearer" });
  }
  const { id } = request.params;
  if (request.method === "PUT") return put(id, request.body ?? undefined);
  if (!orders.has(id)) return refusal(404, `there is no order ${id}`);
  if (request.method === "DELETE") {
    orders.delete(id);
    return { status: 204 };
  }
  return { status: 200, body: { id, ...orders.get(id) } };
};
