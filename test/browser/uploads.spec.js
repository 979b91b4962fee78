import { randomBytes } from "node:crypto";
import { truncateSync, writeFileSync } from "node:fs";

import { alert, button, deployPanel, editor, expect, inspect, openScreen, openTab, reply, run, says, signIn, test, writeCode, zipped } from "./fixtures.js";

async function drop(page, { name, buffer }) {
  const dataTransfer = await page.evaluateHandle(([name, bytes]) => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([Uint8Array.from(bytes)], name));
    return transfer;
  }, [name, [...buffer]]);
  await page.locator(".dropzone").dispatchEvent("drop", { dataTransfer });
}

test("a small zip is linted, deployed, and then edited file by file", async ({ page, user }) => {
  const main = 'from lib.words import word\r\n\r\ndef greet():\r\n    return word\r\n\r\ndef main():\r\n    return "default"\r\n';
  const files = { "main.py": main, "lib/words.py": 'word = "first"\n', "logo.png": Buffer.from([0x89, 0xff, 0, 1]), "notes.txt": "old" };
  const file = (name) => page.getByRole("list", { name: "Files" }).getByRole("button", { name });
  const entrypoint = page.getByRole("textbox", { name: "Entry point" });
  const expectRelease = async (number, text) => {
    await expect(deployPanel(page)).toContainText(`Release ${number} is live.`);
    await openTab(page, "Code");
    await run(page);
    await expect(reply(page)).toHaveText(text);
  };
  await signIn(page, user.token, "#/new");
  await page.getByLabel("Name").fill("shop");
  await page.getByRole("radio", { name: "Zip" }).check();

  await test.step("what is no zip, or does not load, creates nothing", async () => {
    await button(page, "Deploy").click();
    await expect(alert(page, "Choose a zip first")).toBeVisible();
    await drop(page, { name: "main.py", buffer: Buffer.from(main) });
    await expect(alert(page, "This file cannot be deployed")).toContainText("zip");
    await drop(page, zipped("shop.zip", { ...files, "lib/words.py": "# words\n\nword = (\n" }));
    await expect(page.locator(".findings code")).toHaveText(["lib/words.py, line 3"]);
    await button(page, "Deploy").click();
    await expect(alert(page, "was refused. The function was not created.")).toContainText("lib/words.py");
    await inspect(page, "lint");
  });

  await test.step("create", async () => {
    await drop(page, zipped("shop.zip", files));
    await entrypoint.fill("main.absent");
    await expect(page.locator(".findings code")).toHaveText(["main.absent"]);
    await entrypoint.fill("main.greet ");
    await entrypoint.press("Enter");
    await expect(page.getByText("It runs from shop.zip")).toBeVisible();
    expect(await user.read("functions/shop"), "the page goes on only once the function works").toMatchObject({ state: "ready" });
  });
  const { release } = await user.read("functions/shop");

  await test.step("edit, add, rename and delete", async () => {
    const giveName = async (action, name) => {
      await button(page, action).click();
      await page.getByLabel("File name").fill(name);
      await page.keyboard.press("Enter");
    };
    await expect(editor(page)).toContainText("def greet");
    await expect(page.getByText("Not deployed yet")).toBeHidden();
    await editor(page).press("ControlOrMeta+End");
    await page.keyboard.type("# edited");
    await giveName("Add file", "lib/words.py");
    await expect(page.getByLabel("File name")).toHaveJSProperty("validationMessage", "There is already a file lib/words.py.");
    await page.getByLabel("File name").fill("lib/more.py");
    await page.keyboard.press("Enter");
    await writeCode(page, 'word = "second"\n');
    await file("lib/words.py").click();
    await button(page, "Delete file").click();
    await button(page.getByRole("dialog"), "Delete").click();
    await file("lib/more.py").click();
    await giveName("Rename", "lib/words.py");
    await file("notes.txt").click();
    await giveName("Rename", "doc/notes.txt");
    await file("logo.png").click();
    await expect(page.getByText("a file of 4 B that is not text")).toBeVisible();
    await file("main.py").click();
    await inspect(page, "files");
    await button(page, "Deploy").click();
    await expectRelease(release + 1, "second");
    expect(await user.read("functions/shop/files")).toMatchObject({
      files: { "doc/notes.txt": "old", "lib/words.py": 'word = "second"\n', "main.py": `${main}# edited` },
      entries: [{ name: "doc/notes.txt" }, { name: "lib/words.py" }, { name: "logo.png", size: 4 }, { name: "main.py" }],
    });
  });

  await test.step("an emptied entry point brings the default back", async () => {
    await entrypoint.clear();
    await button(page, "Deploy").click();
    await expectRelease(release + 2, "default");
    await user.call("POST", "functions/shop/rollback");
    await openTab(page, "Settings");
    await expect(entrypoint).toHaveValue("main.greet");
    await entrypoint.clear();
    await button(page, "Save").click();
    await expectRelease(release + 3, "default");
  });

  await test.step("a large zip shows its upload, which can be cancelled", async () => {
    const tooLarge = test.info().outputPath("huge.zip");
    writeFileSync(tooLarge, "");
    truncateSync(tooLarge, 51 << 20);
    await page.getByRole("radio", { name: "Zip" }).check();
    await page.getByLabel("Zip file").setInputFiles(tooLarge);
    await expect(alert(page, "huge.zip has 51 MiB, and the limit is 50 MiB")).toBeVisible();

    await page.getByLabel("Zip file").setInputFiles(zipped("large.zip", { "main.py": says("large"), "model.bin": randomBytes(8 << 20) }));
    const devtools = await page.context().newCDPSession(page);
    const limitUpload = (uploadThroughput) => devtools.send("Network.emulateNetworkConditions", { offline: false, latency: 0, downloadThroughput: -1, uploadThroughput });
    await devtools.send("Network.enable");
    await limitUpload(64 << 10);
    await button(page, "Deploy").click();
    await expect(deployPanel(page)).toContainText(/Uploading large.zip….*iB of 8 MiB/);
    await inspect(page, "upload");
    await button(page, "Cancel deploy").click();
    await expect(deployPanel(page)).toContainText(`The deploy was cancelled. Release ${release + 3} serves on.`);
    await limitUpload(-1);
    await button(page, "Deploy").click();
    await expectRelease(release + 4, "large");
    await page.getByRole("radio", { name: "Editor" }).check();
    await expect(page.getByText("This zip is too large for the editor")).toBeVisible();
  });
});

test("a build's log shows as it runs, also after a reload, and the build can be cancelled", async ({ page, user }) => {
  const manifest = { dependencies: { local: "file:local" }, scripts: { postinstall: "node -p '`step ${6 * 7}`' && sleep 600" } };
  const log = page.getByRole("group", { name: "Build log" });
  await signIn(page, user.token, "#/new/nodejs");
  await page.getByRole("radio", { name: "Zip" }).check();
  await page.getByLabel("Zip file").setInputFiles(zipped("slow.zip", {
    "index.js": "module.exports = async () => 'built';", "package.json": JSON.stringify(manifest), "local/package.json": '{"name": "local", "version": "1.0.0"}',
  }));
  await button(page, "Deploy").click();
  await expect(log).toContainText("step 42");

  page.once("dialog", (question) => question.accept());
  await page.reload();
  await openScreen(page, "#/functions/hello");
  await expect(deployPanel(page)).toContainText("Building release 1…");
  await expect(log).toContainText("step 42");
  await inspect(page, "building");
  await button(page, "Cancel deploy").click();
  await expect(deployPanel(page)).toContainText("The deploy was cancelled. The function was not created.");
  expect(await user.read("function-summaries")).toEqual([]);
});
