import { readFileSync } from "node:fs";

import { alert, button, deployPanel, editor, expect, inspect, openScreen, openTab, reply, run, signIn, test, writeCode } from "./fixtures.js";

const greets = (punctuation) => `import os\n\n\ndef main():\n    words = [os.environ.get(name, "none") for name in ("GREETING", "API_KEY")]\n    return " ".join(words) + "${punctuation}"\n`;

test("variables, secrets and memory make releases, which can be compared, split and rolled back", async ({ page, user }) => {
  const dialog = page.getByRole("dialog");
  const cells = (number) => page.getByRole("row").filter({ has: button(page, `Log of release ${number}`) }).getByRole("cell");
  const expectReply = async (text) => {
    await openTab(page, "Code");
    await run(page);
    await expect(reply(page)).toHaveText(text);
  };
  await user.create({ name: "greeter", language: "python", code: greets(".") });
  await signIn(page, user.token, "#/secrets");

  await test.step("set a secret", async () => {
    await button(page, "Add secret").click();
    await dialog.getByLabel("Name").fill("API_KEY");
    await dialog.getByLabel("Value").fill("sesame");
    await inspect(page, "secret-form");
    await button(dialog, "Save").click();
    await expect(page.getByRole("row", { name: /API_KEY/ })).toContainText("No function");
  });

  await test.step("change the settings", async () => {
    await openScreen(page, "#/functions/greeter/settings");
    await button(page, "Add variable").click();
    await page.keyboard.type("GREETING");
    await page.getByLabel("Value").fill("Hello");
    await page.getByRole("checkbox", { name: "API_KEY" }).check();
    await page.getByLabel("Memory").fill("1Mi");
    await button(page, "Save").click();
    await expect(alert(page, "The settings were not saved")).toContainText("Memory: the least is");
    await page.getByLabel("Memory").fill("192Mi");
    await button(page, "Save").click();
    await expect(deployPanel(page)).toContainText("Release 2 is live.");
    await inspect(page, "settings");
    await expectReply("Hello sesame.");
  });

  await test.step("deploy with a share", async () => {
    await writeCode(page, greets("!"));
    await page.getByText("Give it only a share of the calls").click();
    await page.getByLabel("Share of calls").fill("20");
    await button(page, "Deploy to 20%").click();
    await expect(deployPanel(page)).toContainText("Release 3 is live, for 20% of the calls.");
    await openTab(page, "Releases");
    await expect(cells(3)).toHaveText(["3", "Live", "20%", /by /, /Promote/]);
    await expect(cells(2)).toHaveText(["2 (current)", "Live", "80%", /./, "LogDownload"]);
    await expect(cells(1)).toHaveText(["1", "Kept", "0%", /./, /Roll back/]);
  });

  await test.step("compare", async () => {
    await expect(page.getByRole("insertion")).toHaveText([/"!"/]);
    await page.getByLabel("From").selectOption("1");
    await expect(page.getByRole("insertion")).toHaveText([/Memory: 192Mi/, /Variable GREETING: "Hello"/, /Secret API_KEY/, /"!"/]);
    await expect(page.getByRole("deletion")).toHaveText([/Memory/, /"\."/]);
    await inspect(page, "releases");
  });

  await test.step("download", async () => {
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download release 3").click()]);
    expect(download.suggestedFilename()).toBe("greeter-3.zip");
    expect(readFileSync(await download.path())).toEqual(await (await user.call("GET", "functions/greeter/archive?release=3")).body());
  });

  await test.step("shift the traffic", async () => {
    await page.getByLabel("Its share").fill("50");
    await button(page, "Split").click();
    await expect(page.getByText("Release 2 takes 50% of the calls, and release 3 takes 50%.")).toBeVisible();
    await button(page, "End the split").click();
    await expect(cells(3).nth(1)).toHaveText("Kept");
    await button(page, "Promote release 3").click();
    await button(dialog, "Promote").click();
    await expect(cells(3).first()).toHaveText("3 (current)");
    await expectReply("Hello sesame!");
    await expect(page.getByText("Not deployed yet")).toBeHidden();
    await expect(deployPanel(page), "an outcome that is no longer so").toBeHidden();
  });

  await test.step("a secret shows who uses it, and never its value", async () => {
    await page.getByRole("link", { name: "Secrets" }).click();
    await expect(page.getByRole("row", { name: /API_KEY/ })).toContainText("greeter");
    await inspect(page, "secrets");
    await button(page, "Delete API_KEY").click();
    await button(dialog, "Delete").click();
    await expect(alert(dialog, "Nothing was deleted")).toContainText("greeter");
    await button(dialog, "Cancel").click();
    await button(page, "Replace API_KEY").click();
    await expect(dialog.getByLabel("Value")).toBeEmpty();
    await dialog.getByLabel("Value").fill("rotated");
    await button(dialog, "Save").click();
    await expect.poll(async () => (await (await user.call("POST", "functions/greeter/invoke")).json()).response_raw).toBe("Hello rotated!");
  });

  await test.step("roll back, and drop", async () => {
    await openScreen(page, "#/functions/greeter/releases");
    await button(page, "Roll back to release 1").click();
    await button(dialog, "Roll back").click();
    await button(page, "Drop release 2").click();
    await button(dialog, "Drop").click();
    await expect(cells(2)).toHaveCount(0);
    await expectReply("none none.");
    await expect(editor(page)).toContainText('"."');
  });
});
