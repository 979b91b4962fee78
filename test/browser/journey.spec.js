import { alert, button, copiedCurl, deployPanel, expect, inspect, openTab, reply, run, signIn, test, writeCode } from "./fixtures.js";

// Presses Tab until the element has the focus, and then the key.
async function reach(page, target, key) {
  await expect(target).toBeVisible();
  for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    expect(presses, `presses of Tab to reach ${target}`).toBeLessThan(60);
    if (await page.locator(".CodeMirror:focus-within").count()) await page.keyboard.press("Escape");
    await page.keyboard.press("Tab");
  }
  if (key) await page.keyboard.press(key);
}

test("a tenant goes from sign-in to delete by keyboard alone", async ({ page, user }) => {
  const { keyboard } = page;
  const tab = (name) => page.getByRole("tab", { name });

  await test.step("sign in", async () => {
    await page.goto("/");
    await expect(page.getByLabel("Token")).toBeFocused();
    await inspect(page, "sign-in");
    await keyboard.insertText(` Bearer ${user.token} `);
    await keyboard.press("Enter");
    await expect(page.getByRole("heading", { name: "Deploy your first function" })).toBeVisible();
    await expect(page.getByRole("banner")).toContainText(user.namespace);
    await inspect(page, "first-run");
  });

  await test.step("create", async () => {
    await reach(page, page.getByRole("link", { name: "Python" }), "Enter");
    await expect(page.getByLabel("Name")).toHaveValue("hello");
    await expect(page.locator(".cm-keyword").first()).toHaveText("def");
    await reach(page, page.getByText("More settings"), "Enter");
    await reach(page, page.getByLabel("Time to live"));
    await keyboard.type("2.5h");
    await inspect(page, "create");
    await keyboard.press("Enter");
    await expect(page.getByRole("heading", { name: "hello" })).toBeFocused();
  });

  await test.step("invoke", async () => {
    await reach(page, page.getByLabel("Body"));
    await keyboard.type(`{"name": "Ada O'Neil $HOME"}`);
    await reach(page, button(page, "Run"), "Enter");
    await expect(reply(page)).toContainText("Hello, Ada O'Neil $HOME!");
    await expect(page.getByRole("region", { name: "Try it" })).toContainText(/Status 200\d[\d,]* ms/);
    await reach(page, button(page, "Copy as curl"));
    const { command, output } = await copiedCurl(page, user.token);
    expect(command).not.toContain(user.token);
    expect(JSON.parse(output)).toEqual({ message: "Hello, Ada O'Neil $HOME!" });
    await inspect(page, "function");
  });

  await test.step("edit", async () => {
    await reach(page, page.getByRole("textbox", { name: "Code" }), "ControlOrMeta+A");
    await keyboard.type('def main(event):\nprint("called at", event["path"])\nreturn "second"', { delay: 20 });
    await expect(page.getByText("Not deployed yet")).toBeVisible();
    await keyboard.press("Escape");
    await keyboard.press("Shift+Tab");
    await expect(button(page, "Rename")).toBeFocused();
    await reach(page, button(page, "Deploy"), "Enter");
    await expect(page.getByText("Not deployed yet")).toBeHidden();
    await reach(page, button(page, "Run"), "Enter");
    await expect(reply(page)).toHaveText("second");
  });

  await test.step("schedule", async () => {
    await reach(page, tab("Code"), "ArrowRight");
    await expect(page.getByRole("log")).toContainText("called at /");
    await keyboard.press("End");
    await keyboard.press("ArrowLeft");
    await reach(page, button(page, "Add schedule"), "Enter");
    await keyboard.type("nightly");
    await reach(page, page.getByLabel("Cron"));
    await keyboard.type("61 3 * * *\n");
    await expect(page.getByRole("dialog").getByRole("alert")).toContainText("61 is not from 0 to 59");
    await inspect(page, "schedule-form");
    await keyboard.press("ControlOrMeta+A");
    await keyboard.type("0 3 * * *\n");
    const runs = page.getByRole("row", { name: /nightly/ }).getByRole("listitem");
    await expect(runs, "03:00 UTC in Tokyo").toHaveText([/12:00:00/, /12:00:00/, /12:00:00/]);
    await reach(page, button(page, "Edit nightly"), "Enter");
    await keyboard.press("ControlOrMeta+A");
    await keyboard.type("@every 2s");
    await reach(page, page.getByLabel("Path", { exact: true }));
    await keyboard.type("/tick\n");
    await expect(page.getByRole("row", { name: /nightly/ })).toContainText("POST /tick");
  });

  await test.step("follow the logs", async () => {
    await reach(page, tab("Schedules"), "Home");
    await keyboard.press("ArrowRight");
    await expect(page.getByRole("log").getByText("called at /tick").nth(1)).toBeVisible();
    await keyboard.press("End");
    await keyboard.press("ArrowLeft");
    await reach(page, button(page, "Delete nightly"), "Enter");
    await reach(page, button(page.getByRole("dialog"), "Delete"), "Enter");
    await expect(page.getByText("None yet.")).toBeVisible();
  });

  await test.step("list", async () => {
    const url = `${process.env.CONSOLE_URL}/fn/${user.namespace.slice(8, 20)}/hello`;
    await reach(page, page.getByRole("link", { name: "Functions" }), "Enter");
    await expect(page.getByRole("row", { name: /hello/ }).getByRole("cell"))
      .toHaveText(["hello", "Python", `${url}Copy`, "Private", "Ready", /^2 h 2\d min$/]);
    await reach(page, button(page, "Copy the URL of hello"), "Enter");
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(url);
    await expect(page.getByRole("meter", { name: "Functions" })).toHaveAttribute("aria-valuetext", "1 of 20");
    await expect(page.getByRole("meter", { name: "Memory limits" })).toHaveAttribute("aria-valuetext", /^[\d.]+ [MG]iB of 6 GiB$/);
  });

  await test.step("change a setting, and delete", async () => {
    await reach(page, page.getByRole("link", { name: "hello" }), "Enter");
    await reach(page, tab("Code"), "End");
    await reach(page, page.getByLabel("Timeout"));
    await keyboard.type("7\n");
    await expect(deployPanel(page)).toContainText("Release 3 is live.");
    await expect(page.getByText("Not saved yet")).toBeHidden();
    expect((await user.read("functions/hello")).expires_at, "a save keeps the time to live").not.toBeNull();
    await page.reload();
    await expect(page.getByLabel("Timeout")).toHaveValue("7");
    await reach(page, button(page, "Delete function"), "Enter");
    await expect(button(page, "Cancel")).toBeFocused();
    await inspect(page, "delete");
    await keyboard.press("Escape");
    expect((await user.call("GET", "functions/hello")).status()).toBe(200);
    await keyboard.press("Enter");
    await reach(page, button(page.getByRole("dialog"), "Delete"), "Enter");
    await expect(page.getByRole("heading", { name: "Deploy your first function" })).toBeVisible();
    expect((await user.call("GET", "functions/hello")).status()).toBe(404);
  });

  await reach(page, button(page, "Sign out"), "Enter");
  await expect(page.getByLabel("Token")).toBeFocused();
  expect(await page.evaluate(() => sessionStorage.length + localStorage.length + document.cookie.length)).toBe(0);
});

test("each language's starter works as it is", async ({ page, user }) => {
  const languages = { "Node.js": "webhook", PHP: "invoice", Ruby: "report", Go: "orders" };
  await signIn(page, user.token);
  for (const [language, name] of Object.entries(languages)) {
    await page.getByRole("link", { name: "New function" }).click();
    await page.getByLabel("Name").fill(name);
    await page.getByRole("radio", { name: language }).check();
    await expect(page.locator(".cm-keyword").first()).toBeVisible();
    await button(page, "Deploy").click();
    await expect(page.getByRole("heading", { name })).toBeVisible();
    await run(page);
    await expect(reply(page)).toContainText("Hello, world!");
    await run(page, '{"name": "Ada"}');
    await expect(reply(page)).toContainText("Hello, Ada!");
    await openTab(page, "Logs");
    await expect(page.getByRole("log")).toContainText("greeting Ada");
    await page.getByRole("link", { name: "Functions" }).click();
  }
  await expect(page.getByRole("row")).toHaveCount(5);
  await inspect(page, "functions");

  await page.getByRole("link", { name: "orders" }).click();
  await openTab(page, "Logs");
  await expect(page.getByRole("group", { name: "Build output" })).toContainText("compiling");
  await openTab(page, "Code");
  await writeCode(page, "package main\n\nfunc Handler() { missing() }\n");
  await button(page, "Deploy").click();
  await expect(alert(page, "Release 2 was refused. Release 1 serves on.")).toContainText(":3:18: undefined: missing");
  await inspect(page, "failed-build");
});
