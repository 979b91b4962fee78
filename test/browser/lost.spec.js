import { alert, button, deployPanel, expect, openTab, says, signIn, test, writeCode } from "./fixtures.js";

// Breaks the page's next write. With `arrives`, the console carries it out and only its reply is lost.
async function loseNextWrite(page, user, { arrives, meanwhile }) {
  let lost = false;
  await page.route("**/console/api/**", async (route) => {
    const request = route.request();
    if (lost || request.method() === "GET") return route.fallback();
    lost = true;
    if (arrives) await user.call(request.method(), request.url().split("/console/api/")[1], request.postDataJSON() ?? undefined);
    await meanwhile?.();
    await route.abort("connectionreset");
  });
}

test("after a lost reply the page finds out what is so", async ({ page, context, user }) => {
  const loseReply = (meanwhile) => loseNextWrite(page, user, { arrives: true, meanwhile });
  await signIn(page, user.token, "#/new/python");

  await test.step("a create", async () => {
    await loseReply();
    await button(page, "Deploy").click();
    await expect(page.getByRole("heading", { name: "hello" })).toBeVisible();
    await expect(deployPanel(page)).toContainText("Release 1 is live.");
  });

  await test.step("a deploy, with the network down for a while", async () => {
    await writeCode(page, says("second"));
    await loseReply(() => context.setOffline(true));
    await button(page, "Deploy").click();
    await expect(deployPanel(page)).toContainText(/The reply was lost.*This page keeps asking/);
    await context.setOffline(false);
    await expect(deployPanel(page)).toContainText("Release 2 is live.");
    await expect(page.getByText("Not deployed yet")).toBeHidden();
  });

  await test.step("a deploy that never arrived, beside someone else's", async () => {
    await writeCode(page, says("mine"));
    await loseNextWrite(page, user, { arrives: false, meanwhile: () => user.put("functions/hello/code", { code: says("theirs") }) });
    await button(page, "Deploy").click();
    await expect(alert(page, "Nothing was deployed")).toContainText("did not reach the console");
    await button(page, "Reload").click();
  });

  await test.step("a setting that makes no release", async () => {
    await openTab(page, "Settings");
    await page.getByRole("checkbox", { name: "DELETE" }).check();
    await loseReply();
    await button(page, "Save").click();
    await expect(deployPanel(page)).toContainText("The settings are saved.");
  });

  await test.step("a setting that never arrived, beside someone else's deploy", async () => {
    await page.getByRole("checkbox", { name: "PATCH" }).check();
    await loseNextWrite(page, user, { arrives: false, meanwhile: () => user.put("functions/hello/code", { code: says("later") }) });
    await button(page, "Save").click();
    await expect(alert(page, "The settings were not saved")).toContainText("did not reach the console");
    await expect(page.getByRole("checkbox", { name: "PATCH" })).toBeChecked();
  });

  await test.step("a schedule", async () => {
    await openTab(page, "Schedules");
    await button(page, "Add schedule").click();
    await page.getByLabel("Name").fill("nightly");
    await page.getByLabel("Cron").fill("0 3 * * *");
    await loseReply();
    await button(page.getByRole("dialog"), "Save").click();
    await expect(page.getByRole("dialog")).toBeHidden();
    await expect(page.getByRole("row", { name: /nightly/ })).toBeVisible();
  });

  await test.step("a deletion, whose outcome cannot be read at first", async () => {
    await openTab(page, "Settings");
    await button(page, "Delete function").click();
    await context.setOffline(true);
    await button(page.getByRole("dialog"), "Delete").click();
    await expect(alert(page, "It is not known whether that took effect")).toBeVisible();
    await context.setOffline(false);
    await loseReply();
    await button(page.getByRole("dialog"), "Delete").click();
    await expect(page.getByRole("heading", { name: "Deploy your first function" })).toBeVisible();
  });
});
