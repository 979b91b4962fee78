import { alert, button, deployPanel, editor, expect, holdWrites, inspect, openTab, says, signIn, test, writeCode, zipped } from "./fixtures.js";

test("of two tabs that edit one thing, the second is told, and can compare, reload or overwrite", async ({ page, context, user }) => {
  await user.create({ name: "shared", language: "python", code: says("first") });
  await user.call("POST", "timetriggers", { name: "nightly", functionName: "shared", cron: "0 3 * * *" });
  const other = await context.newPage();
  for (const tab of [other, page]) await signIn(tab, user.token, "#/functions/shared");

  async function expectDifferences(removed, added, screen) {
    await button(page, "Compare").click();
    const dialog = page.getByRole("dialog", { name: "Differences" });
    await expect(dialog.getByRole("deletion")).toHaveText(removed);
    await expect(dialog.getByRole("insertion")).toHaveText(added);
    if (screen) await inspect(page, screen);
    await button(dialog, "Close").click();
  }

  await test.step("code", async () => {
    // Its request is on its way before the first tab saves, so only the console can stop it.
    const release = await holdWrites(page, "**/code?*");
    await writeCode(page, says("mine"));
    await Promise.all([page.waitForRequest("**/code?*"), button(page, "Deploy").click()]);
    await writeCode(other, says("theirs"));
    await button(other, "Deploy").click();
    await expect(deployPanel(other)).toContainText("Release 2 is live.");
    release();
    await expect(alert(page, "This function’s code was changed elsewhere")).toBeVisible();
    await expect(deployPanel(page), "it is said once").toBeHidden();
    expect((await user.read("functions/shared")).code).toBe(says("theirs"));
    await inspect(page, "conflict");
    await expectDifferences([/theirs/], [/mine/], "conflict-compare");

    await writeCode(other, says("dropped"));
    await button(page, "Overwrite").click();
    await expect(deployPanel(page)).toContainText("Release 3 is live.");
    await button(other, "Reload").click();
    await expect(editor(other)).toContainText("mine");
  });

  await test.step("settings", async () => {
    await writeCode(page, says("beside the settings"));
    for (const [tab, route] of [[page, "mine"], [other, "theirs"]]) {
      await openTab(tab, "Settings");
      await tab.getByLabel("Route").fill(`/${user.namespace.slice(8, 20)}/${route}`);
    }
    await button(other, "Save").click();
    await expect(deployPanel(other)).toContainText("The settings are saved.");
    await Promise.all([page.waitForResponse((response) => response.status() === 412), button(page, "Save").click()]);
    await expect(alert(page, "These settings were changed elsewhere")).toContainText("Your changes are not saved");
    await expect(deployPanel(page), "it is said once").toBeHidden();
    await expectDifferences([/Route: .*theirs/], [/Route: .*mine/]);
    await other.getByLabel("Timeout").fill("5");
    await button(page, "Overwrite").click();
    await expect(deployPanel(page)).toContainText("The settings are saved.");
    await button(other, "Reload").click();
    await expect(other.getByLabel("Route")).toHaveValue(/mine$/);
    await expect(other.getByLabel("Timeout")).toHaveValue("60");
  });

  await test.step("a change of settings is no conflict for the code", async () => {
    await user.put("functions/shared/timeout", { timeout: 60, methods: ["GET", "PUT"] });
    await openTab(page, "Code");
    await button(page, "Deploy").click();
    await expect(deployPanel(page)).toContainText("Release 4 is live.");
    expect(await user.read("functions/shared")).toMatchObject({ code: says("beside the settings"), methods: ["GET", "PUT"] });
  });

  await test.step("a schedule", async () => {
    const [dialog, cron] = [page.getByRole("dialog", { name: "Edit nightly" }), page.getByLabel("Cron")];
    await openTab(page, "Schedules");
    await button(page, "Edit nightly").click();
    await cron.fill("0 4 * * *");
    await user.put("timetriggers/nightly", { cron: "0 5 * * *" });
    await button(dialog, "Save").click();
    await expectDifferences([/0 5 /], [/0 4 /]);
    await button(dialog, "Reload").click();
    await expect(cron).toHaveValue("0 5 * * *");

    await cron.fill("0 6 * * *");
    await page.keyboard.press("Escape");
    await button(page.getByRole("dialog", { name: "Discard what you typed?" }), "Go back").click();
    await user.put("timetriggers/nightly", { cron: "0 7 * * *" });
    await button(dialog, "Save").click();
    await button(dialog, "Overwrite").click();
    await expect(page.getByRole("row", { name: /nightly/ })).toContainText("0 6 * * *");
  });
});

test("a zip that is chosen during the deploy of another follows it without a conflict", async ({ page, user }) => {
  const choose = (text) => page.getByLabel("Zip file").setInputFiles(zipped(`${text}.zip`, { "main.py": says(text) }));
  await user.create({ name: "zips", language: "python", code: says("first") });
  await signIn(page, user.token, "#/functions/zips");
  await page.getByRole("radio", { name: "Zip" }).check();
  await choose("second");
  const { promise: chosen, resolve } = Promise.withResolvers();
  await page.route("**/releases/2", (route) => chosen.then(() => route.fallback()));
  await Promise.all([page.waitForRequest("**/releases/2"), button(page, "Deploy").click()]);
  await choose("third");
  await button(page, "Deploy").click();
  await expect(page.getByText("Your latest changes are deployed next")).toBeVisible();
  resolve();
  await expect(deployPanel(page)).toContainText("Release 3 is live.");
  expect((await user.read("functions/zips/files")).files).toEqual({ "main.py": says("third") });
});

test("a deploy that waited behind someone else's is told of the conflict once", async ({ page, user }) => {
  await user.create({ name: "queued", language: "python", code: says("first") });
  await signIn(page, user.token, "#/functions/queued");
  await writeCode(page, says("mine"));
  const release = await holdWrites(page, "**/code?*");
  await Promise.all([page.waitForRequest("**/code?*"), button(page, "Deploy").click()]);
  // It loads slowly, so the page's If-Match still holds on arrival, and no longer at its turn.
  await user.put("functions/queued/code?wait=false", { code: `import time\ntime.sleep(3)\n${says("theirs")}` });
  release();
  await expect(alert(page, "This function’s code was changed elsewhere")).toBeVisible();
  await expect(deployPanel(page)).toBeHidden();
  await expect(editor(page)).toContainText("mine");
});
