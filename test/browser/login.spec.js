import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

import { alert, button, editor, expect, inspect, openScreen, says, writeCode, zipped } from "./fixtures.js";
import { consent, logInAtIssuer, test } from "./issuer/fixtures.js";

// One worker runs them all, so that they share one issuer and one console.
test.describe.configure({ mode: "default" });

const loginButton = (page) => page.getByRole("button", { name: /^Sign in with / });
const title = (page, name) => page.getByRole("heading", { name, exact: true });
const storedSession = (page) => page.evaluate(() => JSON.parse(sessionStorage.getItem("fission-console/session")));

async function openPopup(page) {
  const [popup] = await Promise.all([page.context().waitForEvent("page"), loginButton(page).click()]);
  return popup;
}

test("a draft outlasts renewals, an issuer that is down and a second sign-in, and goes to nobody else", async ({ page, context, issuer, person, otherPerson }) => {
  const renewals = () => issuer.renewalsOf(person.account);
  const expectDraft = async () => {
    await expect(page.getByLabel("Name")).toHaveValue("draft");
    await expect(page.locator(".dropzone")).toContainText("draft.zip");
    await expect(page.locator(".CodeMirror")).toContainText("typed before");
  };
  const follow = (name) => page.getByRole("link", { name, exact: true }).click();

  await test.step("sign in at the issuer's page, and come back to the same screen", async () => {
    await page.goto("/console/#/new");
    await expect(loginButton(page)).toBeFocused();
    await expect(page.getByLabel("Token")).toBeHidden();
    await inspect(page, "login");
    await loginButton(page).click();
    await logInAtIssuer(page, person);
    await expect(title(page, "New function")).toBeVisible();
    await expect(page.getByRole("banner")).toContainText(person.email);
    expect(await page.evaluate(() => window.navigation.entries().map(({ url }) => new URL(url).hash))).toEqual(["#/new"]);
  });

  await page.getByLabel("Name").fill("draft");
  await writeCode(page, says("typed before"));
  await page.getByRole("radio", { name: "Zip" }).check();
  await page.getByLabel("Zip file").setInputFiles(zipped("draft.zip", { "main.py": says("zipped") }));

  await test.step("the token is renewed with no request to prompt it", async () => {
    const before = renewals();
    await expect.poll(renewals).toBeGreaterThan(before);
    await expectDraft();
  });

  await test.step("an issuer that is down signs nobody out", async () => {
    issuer.down = true;
    await follow("Functions");
    await expect(alert(page, "Your sign-in cannot be renewed for now")).toBeVisible();
    issuer.down = false;
    await follow("Secrets");
    await expect(title(page, "No secrets yet")).toBeVisible();
  });

  await test.step("a refused refresh token leads to a popup, and a half-typed dialog comes back", async () => {
    await button(page, "Add secret").click();
    await page.getByLabel("Value").fill("sesame");
    await issuer.revoke(person.account);
    await expect(page.getByText(`Sign in as ${person.email} to go on`)).toBeVisible();
    const popup = await openPopup(page);
    await Promise.all([popup.waitForEvent("close"), consent(popup)]);
    await expect(page.getByLabel("Value")).toHaveValue("sesame");
    await openScreen(page, "#/new");
    await expectDraft();
  });

  await test.step("someone else who signs in then gets none of it", async () => {
    await follow("Functions");
    await issuer.revoke(person.account);
    await context.clearCookies();
    await logInAtIssuer(await openPopup(page), otherPerson);
    await expect(page.getByRole("banner")).toContainText(otherPerson.email);
    await expect(page).toHaveURL(`/console/?tenant=${otherPerson.namespace}`);
    await follow("Secrets");
    await expect(title(page, "No secrets yet")).toBeVisible();
    await expect(page.getByRole("dialog")).toBeHidden();
    await openScreen(page, "#/new");
    await expect(page.getByLabel("Name")).toHaveValue("");
    await expect(editor(page)).not.toContainText("typed before");
  });

  await test.step("after a sign-out, the issuer asks for the password again", async () => {
    await button(page, "Sign out").click();
    const popup = await openPopup(page);
    await expect(popup.getByPlaceholder("and password")).toBeVisible();
    expect(await storedSession(page)).toBeNull();
  });
});

test("a request that gets 401 is repeated with a new token, and a duplicated tab spends no refresh token twice", async ({ page, context, issuer, person }) => {
  await page.goto("/console/");
  await loginButton(page).click();
  await logInAtIssuer(page, person);
  await expect(title(page, "Deploy your first function")).toBeVisible();

  // As in a duplicated tab, the browser copies sessionStorage.
  const [twin] = await Promise.all([context.waitForEvent("page"), page.evaluate(() => void open(location.href))]);
  await expect(title(twin, "Deploy your first function")).toBeVisible();
  const before = issuer.renewalsOf(person.account);
  // Both find the same token refused at once, and the Team screen sends four requests with it.
  const spoil = (tab) => tab.evaluate(() => {
    const session = JSON.parse(sessionStorage.getItem("fission-console/session"));
    sessionStorage.setItem("fission-console/session", JSON.stringify({ ...session, token: "gone" }));
    location.hash = "#/team";
  });
  await Promise.all([page, twin].map(spoil));
  for (const tab of [page, twin]) await expect(tab.getByRole("row", { name: /\(you\)/ })).toContainText(person.email);

  // The issuer would have ended the grant, had it seen a refresh token twice.
  await expect.poll(() => issuer.renewalsOf(person.account)).toBeGreaterThan(before + 1);
  for (const tab of [page, twin]) expect((await storedSession(tab)).login.refreshToken).toBeTruthy();
});

test("an issuer's error and a wrong state are refused, and the address is kept", async ({ page, person }) => {
  const redeemed = [];
  page.on("request", (request) => request.url().endsWith("/auth/token") && redeemed.push(request.postData()));
  await page.goto("/console/?tenant=shop#/secrets");
  await loginButton(page).click();
  await page.getByRole("link", { name: "Cancel" }).click();
  await expect(alert(page, "You are not signed in")).toContainText("access_denied, End-User aborted interaction");
  await expect(page).toHaveURL("/console/?tenant=shop#/secrets");

  // A real code, which comes back with the state of another attempt.
  await page.route("**/auth/login", (route) => route.continue({ postData: { ...route.request().postDataJSON(), state: "another" } }));
  await loginButton(page).click();
  await logInAtIssuer(page, person);
  await expect(alert(page, "You are not signed in")).toContainText("no sign-in that was begun in this tab");
  await expect(page).toHaveURL("/console/?tenant=shop#/secrets");
  expect(redeemed).toEqual([]);
  expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
});

test("over plain HTTP the page says why it cannot use the login, and takes a token", async ({ page, baseURL }) => {
  // Only a loopback address is secure without TLS, and the browser maps the node's address to that.
  await page.goto(`${baseURL.replace("127.0.0.1", process.env.BUILD_REGISTRY_ADDRESS.split(":")[0])}/console/`);
  await expect(page.getByText("needs HTTPS")).toBeVisible();
  await expect(loginButton(page)).toBeHidden();
  await expect(page.getByLabel("Token")).toBeFocused();
});

test("the command-line client signs in through the issuer's page, and renews its token", async ({ page, baseURL, issuer, person }) => {
  const env = { PATH: process.env.PATH, FISSION_MT_CONFIG: test.info().outputPath("config.json") };
  const whoami = async () => (await promisify(execFile)("fission-mt", ["whoami", "-o", "json"], { env })).stdout;
  const login = spawn("fission-mt", ["login", baseURL, "--no-browser"], { env, stdio: ["ignore", "ignore", "pipe"] });
  const exited = once(login, "close");
  const lines = [];
  createInterface(login.stderr).on("line", (line) => lines.push(line.trim()));
  const address = () => lines.find((line) => line.startsWith(`${issuer.url}/`));
  try {
    await expect.poll(() => address() ?? login.exitCode).not.toBeNull();
    expect(address(), lines.join("\n")).toBeDefined();
    await page.goto(address());
    await logInAtIssuer(page, person);
    expect(await exited, lines.join("\n")).toEqual([0, null]);
  } finally {
    login.kill();
  }

  // Every token that the login can have stored has expired by then.
  const expiry = Date.now() + issuer.tokenLifetime;
  expect(await whoami()).toContain(person.email);
  await expect.poll(Date.now, { intervals: [200] }).toBeGreaterThan(expiry);
  const before = issuer.renewalsOf(person.account);
  expect(await whoami()).toContain(person.email);
  expect(issuer.renewalsOf(person.account)).toBeGreaterThan(before);
});
