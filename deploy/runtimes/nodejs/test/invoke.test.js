const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { test } = require("node:test");
const { WebSocket } = require("ws");
const { serve, start } = require("./runtime");

const echo = "module.exports = async ({ request: { method, url, body } }) => ({ body: { method, url, body } });";
const post = (type, body) => ({ method: "POST", headers: { "Content-Type": type }, body });

for (const [name, handler, status, body] of [
  ["a promise", 'async function(ctx) { return { status: 200, body: "hello" }; }', 200, "hello"],
  ["a callback", "(context, callback) => setTimeout(() => callback(201, { a: 1 }))", 201, '{"a":1}'],
  ["a bare value", '() => "hello"', 200, "hello"],
  ["the Express response", "({ response }) => { response.status(418).send('tea'); }", 418, "tea"],
  ["a late Express response", "({ response }) => { setTimeout(() => response.send('late'), 5); return {}; }", 200, "late"],
  ["a pipe", "({ response }) => { require('stream').Readable.from(['a', 'b']).pipe(response); }", 200, "ab"],
]) {
  test(`answers with ${name}`, async (t) => {
    const reply = await (await serve(t, `module.exports = ${handler}`)).call();
    assert.deepEqual([reply.status, reply.body], [status, body]);
  });
}

for (const [name, handler, log] of [
  ["a throw", "() => { throw new Error('secret'); }", /Error: secret\n.*deployarchive:1/],
  ["a rejection", "async (context, callback) => { throw null; }", /failed: null/],
  ["a throw in a timer", "(context, callback) => { setTimeout(() => { throw new Error('secret'); }); }", /secret/],
  ["no result", "async () => {}", /returned nothing/],
  ["a bad status", "() => ({ status: 'ok' })", /status must be a number/],
  ["a bad header", "() => ({ status: 200, headers: { a: 'b\\nc' } })", /Invalid character/],
]) {
  test(`${name} is logged and gives a bare 500`, async (t) => {
    const runtime = await serve(t, `module.exports = ${handler}`);
    for (let call = 0; call < 2; call++) {
      const { status, body } = await runtime.call();
      assert.deepEqual([status, body], [500, "Internal Server Error\n"]);
    }
    await runtime.logged(log);
  });
}

test("survives an unhandled rejection, and sends headers", async (t) => {
  const runtime = await serve(t, "module.exports = () => { Promise.reject('stray'); return { status: 204, headers: { a: 'b' } }; }");
  await runtime.call();
  await runtime.logged(/unhandled rejection: stray/);
  assert.equal((await runtime.call()).headers.get("a"), "b");
});

test("every method and path reaches the function", async (t) => {
  const runtime = await serve(t, echo);
  for (const line of ["GET /healthz", "PATCH /a/b?c=d", "OPTIONS /specialize", "GET /specialize", "POST /Specialize", "POST /specialize/", "GET /%zz"]) {
    const [method, url] = line.split(" ");
    assert.deepEqual(JSON.parse((await runtime.call(url, { method })).body), { method, url, body: {} });
  }
  const [response] = await once(http.get(runtime.url, { headers: { Connection: "Upgrade", Upgrade: "h2c" } }), "response");
  assert.equal(response.resume().statusCode, 200);
});

test("parses bodies up to the limit", async (t) => {
  const runtime = await serve(t, echo);
  const parsed = async (type, body) => JSON.parse((await runtime.call("/", post(type, body))).body).body;
  assert.deepEqual(await parsed("application/json", '{"a":1}'), { a: 1 });
  assert.deepEqual(await parsed("application/x-www-form-urlencoded", "a=1"), { a: "1" });
  assert.deepEqual(await parsed("application/octet-stream", "a"), { type: "Buffer", data: [97] });
  assert.equal((await parsed("text/csv", "a".repeat(2 ** 20))).length, 2 ** 20);
  assert.equal((await runtime.call("/", post("application/json", "{"))).status, 400);

  const tooLarge = post("text/plain", "a".repeat(2 ** 20 + 1));
  const { status, body } = await runtime.call("/", tooLarge);
  assert.equal(status, 413);
  assert.match(body, /1048576 bytes \(BODY_PARSER_LIMIT\)/);
  const raised = await serve(t, echo, "", { BODY_PARSER_LIMIT: "2mb" });
  assert.equal((await raised.call("/", tooLarge)).status, 200);
});

test("streams a response, and finishes it after SIGTERM", async (t) => {
  const runtime = await serve(t, `
    setInterval(() => {}, 1000);
    async function* parts() { yield "first"; await require("events").once(process, "SIGTERM"); yield "last"; }
    module.exports = () => ({ status: 200, body: parts() });`);
  const exit = once(runtime.child, "exit");
  const reader = (await fetch(runtime.url)).body.pipeThrough(new TextDecoderStream()).getReader();
  assert.equal((await reader.read()).value, "first");
  runtime.child.kill("SIGTERM");
  assert.equal((await reader.read()).value, "last");
  assert.deepEqual(await exit, [0, null]);
});

test("a stream that fails is cut, not ended", async (t) => {
  const runtime = await serve(t, "module.exports = () => ({ body: (async function* () { yield 'a'; throw new Error('cut'); })() })");
  await assert.rejects(runtime.call());
  await runtime.logged(/Error: cut/);
});

test("WebSocket clients belong to one function, and are told of a shutdown", async (t) => {
  const runtime = await start(t);
  const dial = (uid) => new WebSocket(runtime.url, { headers: { "X-Fission-Function-Uid": uid } });
  assert.match((await once(dial("a"), "error"))[0].message, /503/);

  const code = "module.exports = (ws, clients) => ws.on('message', (m) => clients.forEach((c) => c.send(`${m} ${clients.size}`)));";
  await runtime.specialize(code, "", "a");
  await runtime.specialize(code, "", "b");
  const sockets = ["a", "a", "b"].map(dial);
  await Promise.all(sockets.map((socket) => once(socket, "open")));
  sockets[0].send("hello");
  assert.equal(String(await once(sockets[1], "message").then(([message]) => message)), "hello 2");

  const exit = once(runtime.child, "exit");
  runtime.child.kill("SIGTERM");
  assert.equal((await once(sockets[2], "close"))[0], 1001);
  assert.deepEqual(await exit, [0, null]);
});
