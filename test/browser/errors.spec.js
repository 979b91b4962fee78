import { alert, button, deployPanel, editor, expect, holdWrites, inspect, openScreen, openTab, reply, run, says, signIn, test, writeCode, zipped } from "./fixtures.js";

const broken = "def main():\n    return (\n";

test("a wait shows progress, an error says what to do, and no edit is lost", async ({ page, context, user }) => {
  const code = editor(page);
  const stored = async () => (await user.read("functions/kept")).code;
  await user.create({ name: "kept", language: "python", code: says("first") });

  await signIn(page, "short", "#/functions/kept");
  await expect(alert(page, "too short")).toContainText("Enter a valid token");
  await signIn(page, user.token, "#/functions/kept");
  await expect(code).toContainText("first");

  await test.step("the network is down", async () => {
    await writeCode(page, says("second"));
    await context.setOffline(true);
    await button(page, "Deploy").click();
    await expect(alert(page, "Nothing was deployed")).toContainText("Check your connection");
    await expect(alert(page, "The function cannot be read")).toBeVisible();
    await context.setOffline(false);
    await expect(alert(page, "The function cannot be read")).toBeHidden();
  });

  await test.step("the token stops being valid", async () => {
    await page.evaluate(() => sessionStorage.setItem(sessionStorage.key(0), JSON.stringify({ token: "gone", env: "" })));
    await expect(alert(page, "You are not signed in")).toBeVisible();
    await page.getByLabel("Token").fill(user.token);
    await button(page, "Sign in").click();
    await expect(code).toContainText("second");
  });

  await test.step("Ctrl+S during a deploy deploys the last text", async () => {
    const release = await holdWrites(page, "**/code?*");
    await Promise.all([page.waitForRequest("**/code?*"), code.press("ControlOrMeta+S")]);
    for (const text of ["passed over", "third"]) {
      await writeCode(page, says(text));
      await code.press("ControlOrMeta+S");
    }
    await expect(page.getByText("Your latest changes are deployed next")).toBeVisible();
    release();
    await expect(deployPanel(page)).toContainText("Release 3 is live.");
    expect(await stored()).toBe(says("third"));
    await expect(page.getByText("Not deployed yet")).toBeHidden();
  });

  await test.step("a refusal reaches a user who has left", async () => {
    const release = await holdWrites(page, "**/code?*");
    await writeCode(page, broken);
    await button(page, "Deploy").click();
    await page.getByRole("link", { name: "Functions" }).click();
    await expect(page.getByRole("row", { name: /kept/ })).toContainText("Has changes in this tab");
    release();
    await expect(alert(page, "kept: Release 4 was refused")).toBeVisible();
    await inspect(page, "warning");
    await page.getByRole("link", { name: "Show" }).click();
    await expect(alert(page, "Release 4 was refused. Release 3 serves on.")).toContainText(/line 2|:2/);
    await expect(deployPanel(page)).not.toContainText("nothing has changed");
    await expect(code).toContainText("return (");
    await run(page);
    await expect(reply(page)).toHaveText("third");
    await inspect(page, "refused");
  });

  await test.step("the function is deleted elsewhere", async () => {
    await writeCode(page, says("again"));
    await openTab(page, "Settings");
    await page.getByLabel("Timeout").fill("9");
    await page.getByRole("link", { name: "Functions" }).click();
    await user.call("DELETE", "functions/kept");
    await expect(page.getByRole("row", { name: /kept/ })).toContainText("Deleted");
    await page.getByRole("link", { name: "kept" }).click();
    await expect(code).toContainText("again");
    await expect(deployPanel(page)).not.toContainText("serves on");
    await inspect(page, "deleted-elsewhere");
    await button(page, "Create it again").click();
    await expect(page.getByRole("status", { name: "State" })).toHaveText("Ready");
    await expect(page.getByText("Not deployed yet")).toBeHidden();
    expect(await user.read("functions/kept")).toMatchObject({ code: says("again"), timeout: 9 });
  });

  await test.step("the name is taken", async () => {
    await openScreen(page, "#/new");
    await page.getByLabel("Name").fill("kept");
    await button(page, "Deploy").click();
    await expect(alert(page, "The function was not created")).toContainText("choose another name");
  });

  await openScreen(page, "#/functions/missing");
  await expect(alert(page, 'You have no function "missing"')).toContainText("Go back to Functions");
  await expect(page.getByText("Loading")).toBeHidden();
});

test("a new function's draft goes only when the user says so", async ({ page, user }) => {
  const code = editor(page);
  const answer = (question, verb) => button(page.getByRole("dialog", { name: question }), verb).click();
  const entrypoint = page.getByLabel("Entry point");
  await signIn(page, user.token, "#/new");
  await page.getByLabel("Name").fill("draft");
  await writeCode(page, says("draft"));
  await page.getByRole("radio", { name: "Zip" }).check();
  await page.getByLabel("Zip file").setInputFiles(zipped("draft.zip", { "app.rb": "def go(context) = 1" }));
  await entrypoint.fill("app.go");
  await page.getByRole("radio", { name: "Ruby" }).check();

  await test.step("each way out asks, or keeps it", async () => {
    await button(page, "Deploy").click();
    await answer("Deploy draft.zip?", "Go back");
    await button(page, "Sign out").click();
    await answer("Sign out?", "Go back");
    await button(page, "Cancel").click();
    await answer("Discard this function?", "Go back");
    await page.getByRole("link", { name: "Functions" }).click();
    await page.getByRole("link", { name: "New function" }).click();
    await expect(page.getByLabel("Name")).toHaveValue("draft");
    await expect(entrypoint).toHaveValue("app.go");
    await expect(page.locator(".dropzone")).toContainText("draft.zip");
    await page.getByRole("radio", { name: "Editor" }).check();
    await expect(code).toContainText("draft");
    await button(page, "Cancel").click();
    await answer("Discard this function?", "Discard");
    await page.getByRole("link", { name: "New function" }).click();
    await expect(code).toContainText("greeting");
  });

  await test.step("Cancel during the deploy creates nothing", async () => {
    await page.getByLabel("Name").fill("slow");
    await writeCode(page, "import time\ntime.sleep(600)\n");
    const release = await holdWrites(page, "**/functions?*");
    await Promise.all([page.waitForRequest("**/functions?*"), button(page, "Deploy").click()]);
    await button(page, "Cancel").click();
    await answer("Cancel the deploy of slow?", "Discard");
    release();
    await expect(page.getByText("slow: The deploy was cancelled. The function was not created.")).toBeVisible();
    expect(await user.read("function-summaries")).toEqual([]);
  });

  await test.step("Ctrl+S during the deploy deploys the last text", async () => {
    await page.getByRole("link", { name: "New function" }).click();
    await page.getByLabel("Name").fill("twice");
    const release = await holdWrites(page, "**/functions?*");
    await Promise.all([page.waitForRequest("**/functions?*"), code.press("ControlOrMeta+S")]);
    await writeCode(page, `${says("last")}other = main\n`);
    await page.getByRole("radio", { name: "Zip" }).check();
    await entrypoint.fill("main.other");
    await page.getByRole("radio", { name: "Editor" }).check();
    await code.press("ControlOrMeta+S");
    release();
    await expect(deployPanel(page)).toContainText("Release 2 is live.");
    expect(await user.read("functions/twice")).toMatchObject({ code: expect.stringContaining("last"), entrypoint: "main.other" });
  });
});
