const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { text } = require("node:stream/consumers");
const { test } = require("node:test");
const { gzipSync } = require("node:zlib");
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
  ["a throw in a listener", "({ request }, callback) => { request.resume().on('end', () => null.a); }", /TypeError.*\n.*the function's file:1/],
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

test("an offer of another protocol than WebSocket is an ordinary request", async (t) => {
  const runtime = await serve(t, echo);
  const [response] = await once(http.get(runtime.url, { headers: { Connection: "Upgrade", Upgrade: "h2c" } }), "response");
  assert.equal(response.resume().statusCode, 200);
});

test("parses bodies", async (t) => {
  const runtime = await serve(t, echo);
  const latin1 = (text) => Buffer.from(text, "latin1");
  for (const [type, body, expected, encoding = "identity"] of [
    ["application/json", '\ufeff{"a":"é"}', { a: "é" }],
    ["Application/JSON; charset=ISO-8859-1", latin1('{"a":"é"}'), { a: "é" }],
    ["application/json", Buffer.from('\ufeff{"a":"é"}', "utf16le"), { a: "é" }],
    ["application/json", "null", null],
    ["application/json", "", {}],
    ["application/json", gzipSync("[1]"), [1], "gzip"],
    ["application/cloudevents+json", '{"a":1}', { a: 1 }],
    ["application/x-www-form-urlencoded", "a=%C3%A9+1&a=2&b[c]=", { a: ["é 1", "2"], "b[c]": "" }],
    ["application/x-www-form-urlencoded; charset=iso-8859-1", "a=%E9+%26", { a: "é &" }],
    ["application/octet-stream", "a", { type: "Buffer", data: [97] }],
    ['text/plain; charset="windows-1252"', latin1("\x80"), "€"],
    ["text/plain; charset=unknown", "a", { type: "Buffer", data: [97] }],
    ["text/csv", "a".repeat(2 ** 20), "a".repeat(2 ** 20)],
    ["application/xml", "<a/>", {}],
  ]) {
    const reply = await runtime.call("/", { method: "POST", headers: { "Content-Type": type, "Content-Encoding": encoding }, body });
    assert.deepEqual(JSON.parse(reply.body).body, expected, type);
  }
});

test("refuses a body that it cannot parse, and names the cause", async (t) => {
  const runtime = await serve(t, echo);
  const tooLarge = "a".repeat(2 ** 20 + 1);
  for (const [headers, body, status, message] of [
    [{}, "{", 400, /not valid JSON/],
    [{}, Buffer.from('"é"', "latin1"), 400, /not UTF-8/],
    [{ "Content-Type": "application/json; charset=unknown" }, "{}", 415, /charset "unknown"/],
    [{ "Content-Encoding": "gzip" }, "{}", 400, /not valid gzip/],
    [{ "Content-Encoding": "gzip" }, gzipSync(tooLarge), 413, /BODY_PARSER_LIMIT/],
    [{}, tooLarge, 413, /1048576 bytes \(BODY_PARSER_LIMIT\)/],
    [{}, new Blob([tooLarge]).stream(), 413, /BODY_PARSER_LIMIT/],
  ]) {
    const reply = await runtime.call("/", { method: "POST", headers: { "Content-Type": "application/json", ...headers }, body, duplex: "half" });
    assert.equal(reply.status, status);
    assert.match(reply.body, message);
  }
  const raised = await serve(t, echo, "", { BODY_PARSER_LIMIT: "2mb" });
  assert.equal((await raised.call("/", post("text/plain", tooLarge))).status, 200);
});

test("a long body reaches the handler before it ends, and its listeners belong to the call", async (t) => {
  const runtime = await serve(t, `module.exports = ({ request }, callback) => {
    let length = 0;
    console.log("rawBody is", request.rawBody);
    request.on("data", (chunk) => (length += chunk.length)).on("end", () => { console.log(length); callback(204); });
  };`);
  const request = http.request(runtime.url, { method: "POST", headers: { "Content-Type": "application/geo+json", "X-Fission-Request-Id": "id" } });
  request.write(Buffer.alloc(2 ** 20 + 1));
  await runtime.logged(/\[id\] rawBody is undefined/);
  const [response] = await once(request.end("a"), "response");
  assert.equal(response.resume().statusCode, 204);
  await runtime.logged(/\[id\] 1048578\n/);
});

test("the request knows the caller's URL, also inside the handler's own Express app", async (t) => {
  const runtime = await serve(t, `
    const app = require("express")().get("/sub", (request, response) => {
      response.json([request.protocol, request.secure, request.baseUrl, request.originalUrl, request.query.a]);
    });
    module.exports = ({ request, response }, callback) => app(request, response);`);
  const headers = { "X-Forwarded-Proto": "https", "X-Forwarded-Prefix": "/api", "X-Fission-Full-Url": "/api/sub?a=1" };
  assert.deepEqual(JSON.parse((await runtime.call("/sub?a=1", { headers })).body), ["https", true, "/api", "/api/sub?a=1", "1"]);
});

test("a query may have over 1000 keys", async (t) => {
  const runtime = await serve(t, "module.exports = ({ request }) => request.query.last;");
  assert.equal((await runtime.call(`/?${"a=1&".repeat(1000)}last=caf%C3%A9`)).body, "café");
});

test("a reply keeps its headers, whichever way it is sent", async (t) => {
  const utf8 = (text) => Buffer.from(text).toString("latin1");
  const cases = [
    ["response.set('Content-Type', 'text/csv').send('é')", utf8("é"), { "content-type": "text/csv" }],
    ["response.json('é')", utf8('"é"'), { "content-type": "application/json; charset=utf-8" }],
    ["response.sendFile('absent', { root: '.' }) ?? {}", "Not Found\n", {}],
    ["({ body: 'é', headers: { 'Content-Type': 'text/plain; charset=latin1' } })", "é", { "content-type": "text/plain; charset=latin1" }],
    ["({ body: 'a', headers: { 'Content-Disposition': 'inline; filename=é✓' } })", "a", { "content-disposition": utf8("inline; filename=é✓") }],
    ["(response.cookie('a', '1'), new Response('a', { headers: [['Set-Cookie', 'b=2'], ['Set-Cookie', 'c=3']] }))", "a", { "set-cookie": "a=1; Path=/, b=2, c=3" }],
  ];
  const runtime = await serve(t, `module.exports = ({ request, response }) => [${cases.map(([code]) => `() => ${code}`)}][request.query.case]();`);
  for (const [index, [code, body, headers]] of cases.entries()) {
    const reply = await fetch(`${runtime.url}?case=${index}`);
    assert.equal(Buffer.from(await reply.arrayBuffer()).toString("latin1"), body, code);
    for (const [name, value] of Object.entries(headers)) assert.equal(reply.headers.get(name), value, code);
  }
});

test("a conditional request does not change the status that the handler sends", async (t) => {
  const runtime = await serve(t, `module.exports = ({ request, response }) => {
    response.set("ETag", '"1"')[request.query.with](request.fresh);
  };`);
  for (const method of ["send", "json"]) {
    // fetch would add Cache-Control: no-cache.
    const [response] = await once(http.get(`${runtime.url}?with=${method}`, { headers: { "If-None-Match": '"1"' } }), "response");
    assert.deepEqual([response.statusCode, await text(response)], [200, "true"]);
  }
});

test("after the reply, the handler and the response's listeners have the call's ID, and nothing else has", async (t) => {
  const runtime = await serve(t, `module.exports = async ({ response }) => {
    await new Promise((resolve) => response.on("close", resolve).send("done"));
    await new Promise((resolve) => setTimeout(resolve));
    process.stdout.write("handler");
    response.on("late", () => console.log("listener"));
    setTimeout(() => { response.emit("late"); Promise.reject("stray"); setTimeout(() => process.stdout.write("unfinished")); });
  };`);
  await runtime.call("/", { headers: { "X-Fission-Request-Id": "id" } });
  await runtime.logged(/\[id\] handler\n\[id\] listener\nunhandled rejection: stray\nunfinished\n/);
});

test("a socket that an earlier call opened does not print with that call's ID", async (t) => {
  const runtime = await serve(t, `
    const net = require("net");
    const server = net.createServer((peer) => peer.pipe(peer)).listen(0, "127.0.0.1");
    let socket;
    module.exports = ({ request }, callback) => {
      socket ??= net.connect(server.address().port, "127.0.0.1");
      socket.once("data", (path) => { console.log(String(path)); callback(204); }).write(request.path);
    };`);
  for (const id of ["first", "second"]) await runtime.call(`/${id}`, { headers: { "X-Fission-Request-Id": id } });
  assert.equal((await runtime.logged(/.*\/first\n.*\/second/))[0], "[first] /first\n/second");
});

test("WebSocket clients belong to one function, and are told of a shutdown", async (t) => {
  const runtime = await start(t);
  const dial = (uid) => new WebSocket(runtime.url, { headers: { "X-Fission-Function-Uid": uid, "X-Fission-Request-Id": `id-${uid}` } });
  assert.match((await once(dial("a"), "error"))[0].message, /503/);

  const code = "module.exports = (ws, clients) => ws.on('message', (m) => { console.log('got'); clients.forEach((c) => c.send(`${m} ${clients.size}`)); });";
  await runtime.specialize(code, "", "a");
  await runtime.specialize(code, "", "b");
  const sockets = ["a", "a", "b"].map(dial);
  await Promise.all(sockets.map((socket) => once(socket, "open")));
  sockets[0].send("hello");
  assert.equal(String(await once(sockets[1], "message").then(([message]) => message)), "hello 2");
  await runtime.logged(/\[id-a\] got/);

  const exit = once(runtime.child, "exit");
  runtime.child.kill("SIGTERM");
  assert.equal((await once(sockets[2], "close"))[0], 1001);
  assert.deepEqual(await exit, [0, null]);
});
