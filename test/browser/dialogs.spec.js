import { alert, button, expect, holdWrites, openTab, says, signIn, test } from "./fixtures.js";

test("what is typed in a dialog outlasts Back and an expired token, and a reload asks first", async ({ page, user }) => {
  const dialog = page.getByRole("dialog");
  const pageHolds = (text) => page.evaluate((text) => {
    const values = [...document.querySelectorAll("input, textarea")].map(({ value }) => value);
    return JSON.stringify([document.documentElement.outerHTML, values, sessionStorage, localStorage, history.state]).includes(text);
  }, text);
  const reloadAsks = () => page.evaluate(() => !dispatchEvent(new Event("beforeunload", { cancelable: true })));
  async function leaveAndReturn(label, text) {
    expect(await reloadAsks()).toBe(true);
    await page.goBack();
    await expect(page.getByRole("heading", { name: "Functions", exact: true })).toBeVisible();
    await page.goForward();
    await expect(dialog.getByLabel(label)).toHaveValue(text);

    await page.evaluate(() => sessionStorage.setItem(sessionStorage.key(0), JSON.stringify({ token: "gone", env: "" })));
    await expect(alert(page, "You are not signed in")).toBeVisible();
    expect(await pageHolds(text)).toBe(false);
    await page.getByLabel("Token").fill(user.token);
    await button(page, "Sign in").click();
    await expect(dialog.getByLabel(label)).toHaveValue(text);
  }
  await user.create({ name: "job", language: "python", code: says("done") });
  await signIn(page, user.token, "#/");

  await test.step("a schedule", async () => {
    await page.getByRole("link", { name: "job" }).click();
    await openTab(page, "Schedules");
    await button(page, "Add schedule").click();
    await dialog.getByLabel("Name").fill("nightly");
    await dialog.getByLabel("Cron").fill("7 3 * * *");
    await leaveAndReturn("Cron", "7 3 * * *");
    await button(dialog, "Save").click();
    await expect(page.getByRole("row", { name: /nightly/ })).toContainText("7 3 * * *");
    await expect.poll(reloadAsks).toBe(false);
  });

  await test.step("a secret, whose refusal reaches a user who has left", async () => {
    await page.getByRole("link", { name: "Functions" }).click();
    await page.getByRole("link", { name: "Secrets" }).click();
    await button(page, "Add secret").click();
    await dialog.getByLabel("Name").fill("API_KEY");
    await dialog.getByLabel("Value").fill("sesame");
    await leaveAndReturn("Value", "sesame");

    await page.route("**/secrets/API_KEY", (route) => route.fulfill({ status: 429, json: { error: "too many requests" } }), { times: 1 });
    const release = await holdWrites(page, "**/secrets/API_KEY");
    await Promise.all([page.waitForRequest("**/secrets/API_KEY"), button(dialog, "Save").click()]);
    await page.goBack();
    await expect(dialog).toBeHidden();
    release();
    await alert(page, "The secret was not saved").getByRole("link", { name: "Show" }).click();
    await button(dialog, "Save").click();
    await expect(page.getByRole("row", { name: /API_KEY/ })).toBeVisible();
    await expect.poll(reloadAsks).toBe(false);
    expect(await pageHolds("sesame")).toBe(false);
  });
});
