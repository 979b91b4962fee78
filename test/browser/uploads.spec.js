import { button, expect, inspect, reply, run, signIn, test, zipped } from "./fixtures.js";

async function drop(page, { name, buffer }) {
  const dataTransfer = await page.evaluateHandle(([name, bytes]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(bytes)], name));
    return transfer;
  }, [name, [...buffer]]);
  await page.locator(".dropzone").dispatchEvent("drop", { dataTransfer });
}

test("a dropped zip is linted before it is deployed", async ({ page, user }) => {
  const main = "\uFEFFfrom lib.words import word\r\n\r\ndef greet():\r\n    return word\r\n";
  const alerts = page.getByRole("alert").filter({ hasText: /./ });
  await signIn(page, user.token, "#/new");
  await page.getByLabel("Name").fill("shop");
  await page.getByRole("radio", { name: "Zip" }).check();
  await button(page, "Deploy").click();
  await expect(alerts).toContainText("Choose a zip first");

  await drop(page, { name: "large.zip", buffer: Buffer.alloc(150 << 10) });
  await expect(alerts).toContainText("The file has 150 KiB, and the limit is 100 KiB");
  await drop(page, { name: "main.py", buffer: Buffer.from(main) });
  await expect(alerts).toContainText(/could not be checked.*zip/);

  await drop(page, zipped("shop.zip", { "main.py": main, "lib/words.py": "# words\n\nword = (\n" }));
  await expect(page.locator(".findings code")).toHaveText(["lib/words.py, line 3", "main.main"]);
  await button(page, "Deploy").click();
  await expect(alerts).toContainText("The zip has not passed its check");
  expect(await (await user.call("GET", "functions")).json()).toEqual([]);
  await inspect(page, "lint");

  await drop(page, zipped("shop.zip", { "main.py": main, "lib/words.py": 'word = "first"\n' }));
  await expect(page.locator(".findings code")).toHaveText(["main.main"]);
  await page.getByLabel("Entry point").fill("main.greet ");
  await page.getByLabel("Entry point").press("Enter");
  await run(page);
  await expect(reply(page)).toHaveText("first");
  await expect(page.getByText("It runs from shop.zip")).toBeVisible();

  await page.getByRole("tab", { name: "Settings" }).click();
  await page.getByRole("textbox", { name: "Entry point" }).fill("main.welcome");
  await button(page, "Save").click();
  await page.getByRole("tab", { name: "Code" }).click();
  await expect(page.getByRole("textbox", { name: "Entry point" })).toHaveValue("main.welcome");

  await page.getByLabel("Zip file").setInputFiles(zipped("next.zip", { "main.py": main.replace("greet", "welcome"), "lib/words.py": 'word = "second"\n', "old.py": "print 'unused'\n" }));
  await page.getByLabel("Deploy it anyway").check();
  await button(page, "Deploy").click();
  await expect(page.getByText("It runs from next.zip")).toBeVisible();
  await run(page);
  await expect(reply(page)).toHaveText("second");

  await page.getByRole("radio", { name: "Editor" }).check();
  await page.getByRole("textbox", { name: "Entry point" }).fill("main.main");
  await button(page, "Deploy").click();
  await expect(page.getByText("It runs from")).toBeHidden();
  await run(page);
  await expect(reply(page)).toContainText("Hello, world!");
});
