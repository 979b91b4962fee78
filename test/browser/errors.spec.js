import { button, expect, reply, run, signIn, test, writeCode } from "./fixtures.js";

const says = (text) => `def main():\n    return "${text}"\n`;

test("a wait shows progress, an error says what to do, and no edit is lost", async ({ page, context, user }) => {
  const alert = (text) => page.getByRole("alert").filter({ hasText: text });
  const code = page.getByRole("textbox", { name: "Code" });
  await user.create({ name: "kept", language: "python", code: says("first").replaceAll("\n", "\r\n") });

  await signIn(page, "short", "#/functions/kept");
  await expect(alert("too short")).toContainText("Enter a valid token");
  await signIn(page, user.token, "#/functions/kept");
  await expect(code).toContainText("first");
  await expect(page.getByText("Not deployed yet")).toBeHidden();

  await test.step("the network is down", async () => {
    await writeCode(page, says("second"));
    await context.setOffline(true);
    await button(page, "Deploy").click();
    await expect(alert("Nothing was deployed")).toContainText("Check your connection");
    await expect(alert("The function cannot be read")).toBeVisible();
    await context.setOffline(false);
    await expect(alert("The function cannot be read")).toBeHidden();
  });

  await test.step("the token stops being valid", async () => {
    await page.evaluate(() => sessionStorage.setItem(sessionStorage.key(0), JSON.stringify({ token: "gone", env: "" })));
    await expect(alert("You are not signed in")).toBeVisible();
    await page.getByLabel("Token").fill(user.token);
    await button(page, "Sign in").click();
    await expect(code).toContainText("second");
  });

  await test.step("the deploy is slow", async () => {
    const { promise: released, resolve: release } = Promise.withResolvers();
    let deploys = 0;
    await page.route("**/code", async (route) => {
      deploys++;
      await released;
      await route.continue();
    });
    await code.press("ControlOrMeta+S");
    await code.press("ControlOrMeta+S");
    await expect(page.getByRole("button", { name: /^Deploying… \d+ s$/ })).toBeDisabled();
    await writeCode(page, "def main():\n    return (\n");
    release();
    await expect(button(page, "Deploy")).toBeEnabled();
    expect(deploys).toBe(1);
    expect((await (await user.call("GET", "functions/kept")).json()).code).toBe(says("second"));
    await expect(code, "what was typed meanwhile").toContainText("return (");
  });

  await test.step("the code does not load", async () => {
    await button(page, "Deploy").click();
    await expect(page.getByText("Not deployed yet")).toBeHidden();
    await run(page);
    await expect(reply(page)).toContainText(/line 2/);
    await expect(alert("The function has failed")).toContainText("mend it and deploy again");
  });

  await test.step("the name is taken", async () => {
    await page.goto("/console/#/new");
    await page.getByLabel("Name").fill("kept");
    await button(page, "Deploy").click();
    await expect(alert("The function was not created")).toContainText("choose another name");
  });

  await test.step("a draft goes only when the user says so", async () => {
    await writeCode(page, says("draft"));
    await button(page, "Sign out").click();
    await button(page.getByRole("dialog", { name: "Sign out?" }), "Cancel").click();
    await expect(code).toContainText("draft");
    await page.getByRole("link", { name: "Cancel" }).click();
    await page.getByRole("link", { name: "New function" }).click();
    await expect(code).toContainText("greeting");
  });

  await page.goto("/console/#/functions/missing");
  await expect(alert('You have no function "missing"')).toContainText("Go back to Functions");
  await expect(page.getByText("Loading")).toBeHidden();
});

test("a flood of long lines still shows the newest, and marks the gap", async ({ page, user }) => {
  const code = 'def main(event):\n    for i in range(int(event["body"])):\n        print("x" * 3000)\n    print("last of", event["body"])\n    return ""\n';
  await user.create({ name: "loud", language: "python", code });
  await user.call("POST", "functions/loud/invoke", "1");
  await signIn(page, user.token, "#/functions/loud/logs");
  await expect(page.getByRole("log")).toContainText("last of 1");
  await expect(page.locator(".after-gap")).toHaveCount(0);

  await page.getByLabel("Follow").uncheck();
  const outcome = await (await user.call("POST", "functions/loud/invoke", "600")).json();
  await expect.poll(async () => (await (await user.call("GET", "functions/loud/logs?tail=500")).json()).lines.at(-1).text)
    .toBe(`[${outcome.request_id}] last of 600`);
  await page.getByLabel("Follow").check();
  await expect(page.getByRole("log").getByText("last of 600")).toBeVisible();
  await expect(page.locator(".after-gap").first()).toBeVisible();
});
