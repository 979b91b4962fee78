import { execFileSync, execSync } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

import { test as base, expect } from "@playwright/test";
import axe from "axe-core";

export { expect };

export const operatorToken = "local-operator";

export function kubectl(args, input) {
  return execFileSync("kubectl", args, { encoding: "utf8", input });
}

// Someone with a new token, as people type them. The tenant is deleted after the test.
async function newUser({ request }, use) {
  const token = `größe ${randomUUID()}`;
  const namespace = `fission-${createHash("sha256").update(token).digest("hex").slice(0, 16)}`;
  const header = Buffer.from(token).toString("latin1");
  const call = (method, path, data) => request.fetch(`/console/api/${path}`, { method, headers: { "X-Auth-Token": header }, data, timeout: 2 * 60_000 });
  const create = async (data) => {
    const response = await call("POST", "functions", data);
    expect(response.status(), await response.text()).toBe(201);
    return response.json();
  };
  const read = async (path) => (await call("GET", path)).json();
  const put = async (path, data) => {
    const response = await call("PUT", path, data);
    expect(response.ok(), await response.text()).toBe(true);
  };
  await use({ token, namespace, call, create, read, put });
  kubectl(["delete", "namespace", namespace, "--ignore-not-found", "--wait=false"]);
}

export const test = base.extend({
  // Any script error or breach of the Content-Security-Policy fails the test.
  page: async ({ page }, use) => {
    const errors = [];
    page.on("pageerror", (error) => errors.push(error.stack));
    page.on("console", (message) => /Content.Security.Policy|Trusted/.test(message.text()) && errors.push(message.text()));
    await use(Object.assign(page, { errors }));
    expect(errors).toEqual([]);
  },

  user: newUser,
  otherUser: newUser,
});

export async function signIn(page, token, hash = "") {
  await page.goto(`/console/${hash}`);
  await enterToken(page, token);
}

export async function enterToken(page, token) {
  await page.getByLabel("Token").fill(token);
  await page.getByRole("button", { name: "Sign in" }).click();
}

// Changes only the screen in the address. Without the tenant that it names, the page would load anew and lose its drafts.
export function openScreen(page, hash) {
  return page.goto(new URL(hash, page.url()).href);
}

export function button(scope, name) {
  return scope.getByRole("button", { name, exact: true });
}

export async function run(page, body = "") {
  await page.getByLabel("Body").fill(body);
  await button(page, "Run").click();
}

export function reply(page) {
  return page.getByRole("group", { name: "Reply" });
}

export function alert(scope, text) {
  return scope.getByRole("alert").filter({ hasText: text });
}

export function editor(page) {
  return page.getByRole("textbox", { name: "Code" });
}

// Shows a deploy's progress and its outcome.
export function deployPanel(page) {
  return page.getByRole("region", { name: "Deploy", exact: true });
}

export function openTab(page, name) {
  return page.getByRole("tab", { name }).click();
}

export function says(text) {
  return `def main():\n    return "${text}"\n`;
}

// Keeps the page's writes to an address from leaving until the function that it returns is called.
export async function holdWrites(page, address) {
  const { promise, resolve } = Promise.withResolvers();
  await page.route(address, async (route) => {
    if (route.request().method() !== "GET") await promise;
    await route.fallback();
  });
  return resolve;
}

// Runs the command that "Copy as curl" gives, and returns it with its output.
export async function copiedCurl(page, token) {
  await page.evaluate(() => navigator.clipboard.writeText(""));
  await button(page, "Copy as curl").press("Enter");
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toContain("curl");
  const command = await page.evaluate(() => navigator.clipboard.readText());
  return { command, output: execSync(command, { env: { PATH: process.env.PATH, TOKEN: token }, stdio: "pipe", encoding: "utf8" }) };
}

export async function writeCode(page, code) {
  await editor(page).focus();
  await page.keyboard.press("ControlOrMeta+A");
  await page.evaluate((text) => navigator.clipboard.writeText(text), code);
  await page.keyboard.press("ControlOrMeta+V");
}

// Made by the real zip, from files by their names.
export function zipped(name, files) {
  const folder = test.info().outputPath(randomUUID());
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return { name, mimeType: "application/zip", buffer: execFileSync("zip", ["-qr", "-", "."], { cwd: folder, maxBuffer: Infinity }) };
}

const looks = {
  "phone-dark": { viewport: { width: 360, height: 740 }, colorScheme: "dark" },
  "desktop-light": { viewport: { width: 1280, height: 800 }, colorScheme: "light" },
};

// Loading axe takes four times as long as running it, so a document gets it only once.
async function violationsOf(page) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  return page.evaluate(async () => (await window.axe.run({ runOnly: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"], resultTypes: ["violations"] })).violations);
}

// Holds the screen to WCAG's rules, contrast included, and to the viewport's width. SCREENSHOTS names a folder for pictures.
export async function inspect(page, screen) {
  if (process.env.SCREENSHOTS) await expect(page.locator("#notices")).toBeEmpty();
  for (const [look, { viewport, colorScheme }] of Object.entries(looks)) {
    await page.setViewportSize(viewport);
    await page.emulateMedia({ colorScheme });
    const violations = await violationsOf(page);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${screen}-${look}.png`), fullPage: true });
    expect.soft(violations.flatMap(({ nodes }) => nodes.map((node) => `${node.html}: ${node.failureSummary}`)), `${screen}, ${look}`).toEqual([]);
    const { width, red } = await page.evaluate(() => ({
      width: document.documentElement.scrollWidth, red: Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)),
    }));
    expect.soft(width, `${screen}, ${look}`).toBeLessThanOrEqual(viewport.width);
    expect.soft(red < 128 ? "dark" : "light").toBe(colorScheme);
  }
}
