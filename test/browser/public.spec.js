import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { cpSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";

import { button, copiedCurl, deployPanel, expect, inspect, openTab, reply, run, signIn, test as base, writeCode } from "./fixtures.js";

const example = join(import.meta.dirname, "../../deploy/examples/orders-api");

const test = base.extend({
  // Two origins, each with an empty page.
  // eslint-disable-next-line no-empty-pattern
  sites: async ({}, use) => {
    const servers = [0, 1].map(() => createServer((_, response) => response.setHeader("Content-Type", "text/html").end("<title>Shop</title>")).listen(0, "127.0.0.1"));
    await Promise.all(servers.map((server) => once(server, "listening")));
    await use(servers.map((server) => `http://127.0.0.1:${server.address().port}`));
    for (const server of servers) server.close().closeAllConnections();
  },
});

test("a page of another origin calls /orders/{id} with its own Authorization", async ({ page, user, sites: [listed, unlisted] }) => {
  const folder = test.info().outputPath("example");
  cpSync(example, folder, { recursive: true });
  const [, commands] = /```sh\n(.*?)```/s.exec(readFileSync(join(example, "README.md"), "utf8"));
  const env = { PATH: process.env.PATH, CONSOLE_URL: process.env.CONSOLE_URL, TOKEN: user.token, ORIGIN: listed };
  const output = execFileSync("bash", ["--norc", "-ec", `${commands}\nprintf '\\n%s\\n%s' "$URL" "$API_TOKEN"`], { cwd: folder, env, encoding: "utf8" });
  expect(output).toContain(/^# (.*)$/m.exec(commands)[1]);
  const [url, token] = output.split("\n").slice(-2);
  expect(url).toBe(`${process.env.ROUTER_URL}/${user.namespace.slice(8, 20)}/orders/{id}`);

  const devtools = await page.context().newCDPSession(page);
  const preflights = [];
  devtools.on("Network.requestWillBeSent", ({ request }) => request.method === "OPTIONS" && preflights.push(request.url));
  await devtools.send("Network.enable");
  const call = (method, id, bearer, body) => page.evaluate(
    ([address, options]) => fetch(address, options).then(async (response) => [response.status, await response.text()], (error) => error.name),
    [url.replace("{id}", id), { method, headers: { Authorization: `Bearer ${bearer}`, "Content-Type": "application/json" }, body: JSON.stringify(body) }]);
  const cups = JSON.stringify({ id: "café", item: "Cup", quantity: 6 });

  await page.goto(listed);
  expect(await call("PUT", "café", token, { item: "Cup", quantity: 6 })).toEqual([201, cups]);
  expect(preflights).toEqual([url.replace("{id}", "caf%C3%A9")]);
  expect(await call("GET", "café", "wrong")).toEqual([401, expect.stringContaining("Authorization")]);
  expect(await call("PUT", "café", token, { item: "Cup" })).toEqual([400, expect.stringContaining("quantity")]);

  await page.goto(unlisted);
  expect(await call("GET", "café", token)).toBe("TypeError");
  expect(await call("DELETE", "café", token)).toBe("TypeError");

  await page.goto(listed);
  expect(await call("GET", "café", token), "the other origin's DELETE was never sent").toEqual([200, cups]);
  expect(await call("DELETE", "café", token)).toEqual([204, ""]);
  expect(await call("GET", "café", token)).toEqual([404, expect.stringContaining("café")]);
});

test("the copied curl makes the call that the page makes", async ({ page, user }) => {
  const echo = `def main(event):
    seen = {name: event[name] for name in ("method", "params", "path", "query")}
    headers = {name: event["headers"].get(name) for name in ("authorization", "content-type", "x-auth-token")}
    return {**seen, **headers, "body": event["raw_body"].decode()}
`;
  const expectSameCall = async (expected) => {
    await button(page, "Run").click();
    await expect.poll(async () => JSON.parse(await reply(page).textContent())).toMatchObject({ ...expected, "x-auth-token": null });
    const { command, output } = await copiedCurl(page, user.token);
    expect(JSON.parse(output)).toEqual(JSON.parse(await reply(page).textContent()));
    return command;
  };

  await signIn(page, user.token, "#/new/python");
  await writeCode(page, echo);
  await page.getByText("More settings").click();
  await page.getByLabel("Route").fill(`/${user.namespace.slice(8, 20)}/shops/{shop}/*`);
  await page.getByRole("checkbox", { name: "POST" }).uncheck();
  await button(page, "Deploy").click();

  await test.step("a private function that takes only GET, with a body typed", async () => {
    await page.getByLabel("{shop}").fill("Ada's & Co?");
    await page.getByLabel("Subpath").fill("/tea/green");
    await run(page, '{"cups": 2}');
    await expect(page.getByText("A GET has no body, so this one is not sent.")).toBeVisible();
    await expectSameCall({ method: "GET", params: { shop: "Ada's & Co?" }, path: "/tea/green", body: "" });
  });

  await test.step("a public one, with a method, a query and headers", async () => {
    await openTab(page, "Settings");
    await page.getByRole("radio", { name: "Public" }).check();
    await page.getByRole("checkbox", { name: "PATCH" }).check();
    await page.getByLabel("Allowed origins").fill("https://shop.example.com, https://admin.example.com");
    await page.getByLabel("Allowed headers").fill("Authorization, X-Shop");
    await button(page, "Save").click();
    await expect(deployPanel(page)).toContainText("The settings are saved.");
    expect((await user.read("functions/hello")).cors).toMatchObject({ origins: ["https://shop.example.com", "https://admin.example.com"], headers: ["Authorization", "X-Shop"] });
    await openTab(page, "Code");
    await expect(page.getByLabel("Method", { exact: true })).toHaveValue("PATCH");
    await page.getByText("Query and headers").click();
    await page.getByLabel("Query").fill("?sort=a b#c");
    await page.getByRole("textbox", { name: "Headers" }).fill("Authorization: Bearer mine");
    const command = await expectSameCall({ method: "PATCH", query: { sort: "a b#c" }, authorization: "Bearer mine", "content-type": "application/json", body: '{"cups": 2}' });
    expect(command).toContain(process.env.ROUTER_URL);
    expect(command).not.toContain("TOKEN");
    await inspect(page, "public");
  });
});

test("on the shared host, a function's page reads no other tenant's cookie or storage", async ({ page, context, user, otherUser }) => {
  const secret = randomUUID();
  const publish = async (owner, headers, script) => {
    const html = `<body><script>const tried = (act) => { try { return String(act()); } catch (error) { return error.name; } }; ${script}</script>`;
    const code = `def main(event):\n    return ${JSON.stringify(html)} + event["headers"].get("cookie", ""), 200, ${JSON.stringify({ "Content-Type": "text/html", ...headers })}\n`;
    return (await owner.create({ name: "site", language: "python", access: "public", code })).url;
  };
  const [shop, neighbour] = await Promise.all([
    publish(user, { "Set-Cookie": `session=${secret}; Path=/` }, ""),
    publish(otherUser, { "Content-Security-Policy": "sandbox allow-scripts allow-same-origin" },
      "window.seen = [origin, ...[() => document.cookie, () => localStorage.cart, () => sessionStorage.cart].map(tried)];"),
  ]);

  await page.goto(shop);
  await page.reload();
  await expect(page.locator("body"), "its own cookie reaches a function").toHaveText(`session=${secret}`);
  expect(await context.cookies()).toMatchObject([{ path: `/${user.namespace.slice(8, 20)}` }]);
  // The router's own pages are not sandboxed, so one can fill the storage of the shared origin.
  await page.goto(`${process.env.ROUTER_URL}/${secret}`);
  await page.evaluate((value) => (localStorage.cart = sessionStorage.cart = value), secret);

  await page.goto(neighbour);
  expect(await page.evaluate(() => window.seen)).toEqual(["null", "SecurityError", "SecurityError", "SecurityError"]);
  await expect(page.locator("body"), "the cookies that the neighbour was sent").toHaveText("");
});
