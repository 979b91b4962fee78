import { button, expect, openTab, operatorToken, reply, run, signIn, test, zipped } from "./fixtures.js";

const markup = '<img src=icon.svg onload=document.title=1 class=planted>';

test("names, code, replies, logs and differences are shown as text", async ({ page, user }) => {
  const code = `module.exports = async () => { console.log("${markup}"); return {status: 200, headers: {"Content-Type": "text/html"}, body: "${markup}"}; };`;
  await user.create({ name: "page", language: "nodejs", code });
  const shownAsText = async (place) => {
    await expect(place).toContainText(markup);
    await expect(page.locator(".planted")).toHaveCount(0);
  };

  await signIn(page, user.token, "#/functions/page");
  await shownAsText(page.getByRole("textbox", { name: "Code" }));
  await run(page);
  await shownAsText(reply(page));
  await page.getByRole("tab", { name: "Logs" }).click();
  await shownAsText(page.getByRole("log"));

  await openTab(page, "Code");
  await page.getByRole("radio", { name: "Zip" }).check();
  await page.getByLabel("Zip file").setInputFiles(zipped(`${markup}.zip`, { [`${markup}.js`]: "(", "index.js": `throw new Error("${markup}")` }));
  await shownAsText(page.locator(".findings"));
  await button(page, "Deploy").click();
  await shownAsText(page.getByRole("group", { name: "Cause" }));
  await openTab(page, "Releases");
  await shownAsText(page.getByRole("row", { name: /Failed/ }));
  await shownAsText(page.getByRole("group", { name: "index.js" }));
});

test("the page's policy stops markup, inline code and other origins", async ({ page }) => {
  const response = await page.goto("/console/");
  expect(response.headers()["content-security-policy"]).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
  await expect(page.getByLabel("Token")).toBeVisible();
  const violated = await page.evaluate(async () => {
    const attempts = [
      () => (document.body.innerHTML = "<b>"),
      () => document.body.setAttribute("style", "color: red"),
      // The same server, under another name.
      () => fetch(location.href.replace("127.0.0.1", "localhost")),
    ];
    const directives = [];
    for (const attempt of attempts) {
      const reported = new Promise((resolve) => addEventListener("securitypolicyviolation", resolve, { once: true }));
      await Promise.try(attempt).catch(() => {});
      directives.push((await reported).effectiveDirective);
    }
    return directives;
  });
  expect(violated).toEqual(["require-trusted-types-for", "style-src-attr", "connect-src"]);
  page.errors.length = 0;
});

test("a function's own HTML cannot read the token", async ({ page, user }) => {
  const html = `<body><script>
    const tried = (read) => { try { return String(read()); } catch (error) { return error.name; } };
    document.body.textContent = JSON.stringify([origin, ...[() => JSON.stringify(sessionStorage), () => JSON.stringify(localStorage), () => document.cookie].map(tried)]);
  </script>`;
  const headers = { "Content-Type": "text/html", "Content-Security-Policy": "sandbox allow-scripts allow-same-origin" };
  const { route } = await user.create({ name: "page", language: "nodejs", code: `module.exports = async () => (${JSON.stringify({ status: 200, headers, body: html })});` });
  await signIn(page, operatorToken);
  await expect(page.getByRole("heading", { name: "Tenants" })).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify(sessionStorage))).toContain(operatorToken);

  expect((await page.goto(`/fn${route}`)).status(), "a link carries no token").toBe(401);
  // As a proxy or an extension would, which adds the token.
  await page.route(`**/fn${route}`, async (call) => call.fulfill({ response: await user.call("GET", `../../fn${route}`) }));
  await page.reload();
  await expect(page.locator("body")).toHaveText(JSON.stringify(["null", "SecurityError", "SecurityError", "SecurityError"]));
});
