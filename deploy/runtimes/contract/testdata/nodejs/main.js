// The probe, which ../../doc.go describes.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { buffer } = require("node:stream/consumers");
const { setTimeout: sleep } = require("node:timers/promises");
const { inspect } = require("node:util");

function fail() {
  throw new Error("secret"); // throws here
}

const variablesAtLoad = { ...process.env };
const dataAtLoad = fs.readFileSync("d.txt", "utf8");
console.log("probe loaded");
if (process.env.PROBE_LOAD === "throw") fail();
if (process.env.PROBE_LOAD === "exit") process.exit(3);

async function waitFor(file) {
  while (!fs.existsSync(file)) await sleep(10);
}

async function* parts(file, isCut) {
  yield "first";
  await waitFor(file);
  if (isCut) fail();
  yield "last";
}

async function print(to, text) {
  if (to === "logger") console.info(text);
  else if (to === "elsewhere") await new Promise((resolve) => setTimeout(() => process.stdout.write(text, resolve)));
  else process[to].write(text);
}

async function echo(request) {
  const streamed = await buffer(request);
  return {
    method: request.method,
    target: request.url,
    path: request.path,
    scheme: request.protocol,
    host: request.host,
    link: `${request.protocol}://${request.host}${request.originalUrl}`,
    headers: request.headers,
    lookup: request.get(request.get("X-Probe-Lookup") ?? "none") ?? null,
    params: request.params,
    // Only a body past BODY_PARSER_LIMIT has no rawBody.
    body: (streamed.length > 2 ** 20 ? streamed : request.rawBody).toString("base64"),
    proxy: process.env.HTTP_PROXY ?? null,
    everything: inspect([request.rawHeaders, request.headersDistinct, request], { maxStringLength: 100 }),
  };
}

module.exports = async ({ request }) => {
  const file = request.get("X-Probe-File");
  const action = request.get("X-Probe");
  switch (action) {
    case "form":
      return { body: { a: request.body.a, body: request.rawBody.toString("base64") } };
    case "state": {
      const child = execFileSync("/usr/bin/env", ["-0"], { encoding: "utf8" });
      return { variablesAtLoad, variables: process.env, child, dataAtLoad, data: fs.readFileSync("d.txt", "utf8") };
    }
    case "reply":
      return { ...request.body, body: Buffer.from(request.body.body, "base64") };
    case "text":
      return "é✓";
    case "stream":
    case "cut":
      return { body: parts(file, action === "cut") };
    case "throw":
      return fail();
    case "print":
      await print(request.get("X-Probe-To"), request.rawBody.toString());
      return "printed";
    case "hold":
      process.stdout.write(request.rawBody);
      fs.writeFileSync(`${file}.held`, "");
      await waitFor(file);
      process.stdout.write(request.rawBody);
      return "held";
    case "linger": {
      const timer = setInterval(() => (fs.existsSync(file) ? console.log("lingering") : clearInterval(timer)), 20);
      return "started";
    }
    case "kill":
      fs.writeFileSync(file, request.rawBody);
      return process.kill(process.pid, "SIGKILL");
    default:
      return { body: await echo(request) };
  }
};
