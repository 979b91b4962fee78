import { execSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";

import { alert, button, expect, inspect, kubectl, openTab, operatorToken, signIn, test } from "./fixtures.js";

const components = ["executor", "router", "buildermgr", "storagesvc", "recorder", "timer", "kubewatcher"];
const run = `browser-test=${randomUUID().slice(0, 8)}`;

function createNamespaces(names, labels, annotations = {}) {
  const items = names.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, annotations, labels: { ...labels, ...Object.fromEntries([run.split("=")]) } } }));
  kubectl(["create", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
}

test.afterEach(() => kubectl(["delete", "namespaces", "--selector", run, "--wait=false"]));

test("an operator watches, changes, suspends and bills tenants", async ({ page, user }) => {
  const name = `team-${randomUUID().slice(0, 8)}`;
  const owner = "<img src=icon.svg class=planted>";
  const cells = (namespace) => page.getByRole("row", { name: new RegExp(`^(Tenant )?${namespace}`) }).getByRole("cell");
  const cell = (namespace, column) => cells(namespace).and(page.locator(`[data-column="${column}"]`));
  const chooseProfile = (profile) => kubectl(["annotate", "--overwrite", "namespace", name, `fission.io/profile=${profile}`]);
  const executorFailed = `Failed${components.map((one) => `${one}: ${one === "executor" ? "failed" : "active"}`).join("")}`;
  const dialog = page.getByRole("dialog", { name: "Manage" });
  const manage = (namespace) => button(page, `Manage ${namespace}`).press("Enter");
  const runCopied = async (purpose, part) => {
    await button(dialog, `Copy the command ${purpose}`).click();
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toContain(part);
    execSync(await page.evaluate(() => navigator.clipboard.readText()), { stdio: "pipe" });
    await page.keyboard.press("Escape");
  };
  const downloaded = async () => {
    const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Download CSV").click()]);
    return readFileSync(await download.path(), "utf8");
  };
  await user.create({ name: "one", language: "python", code: "def main():\n    print('seen by the operator')\n    return 'one'" });
  await user.call("POST", "functions/one/invoke");
  createNamespaces([name], { "fission.io/managed": "true" }, { "fission.io/profile": "e2e-quota", "fission.io/owner": owner });

  await test.step("a tenant fails and recovers", async () => {
    await signIn(page, operatorToken);
    await expect(page.getByRole("heading", { name: "Tenants" })).toBeVisible();
    await page.getByLabel("Search").fill(user.token);
    await expect(cells("")).toHaveText([
      new RegExp(`^${user.namespace}.*Made by the console$`), "Active", "console", /^Functions: 1 of 20Pods: \d of 30$/, /^Invocations: 1\D/, "None", "Manage",
    ]);
    await page.getByLabel("Search").fill(name.toUpperCase());
    await expect(cells("")).toHaveText([`${name}Owner: ${owner}Labelled`, "Active", "e2e-quota", "Functions: 0Pods: 0 of 3", "Nothing", "None", "Manage"]);
    await expect(page.locator(".planted")).toHaveCount(0);

    chooseProfile("<b>gold</b>");
    await expect(cells(name)).toHaveText([/./, executorFailed, "<b>gold</b>", /./, /./, /^executor: .*names the profile "<b>gold<\/b>"/, /./]);
    await page.getByLabel("Search").clear();
    await expect(page.getByRole("row").nth(2)).toBeVisible();
    await inspect(page, "tenants");
    await page.getByRole("radio", { name: "Failed" }).check();
    await expect(cells(user.namespace)).toHaveCount(0);
    await page.getByLabel("Search").fill(name);

    await manage(name);
    await dialog.getByLabel("Plan", { exact: true }).fill("e2e-quota");
    await dialog.getByLabel("Quota", { exact: true }).fill("pods=2");
    await inspect(page, "manage-labelled");
    await runCopied("to set these", "annotate");
    await expect(cells(name)).toHaveCount(0);
    await page.getByRole("radio", { name: "All" }).check();
    await expect(cells(name)).toHaveText([/./, "Active", "e2e-quotapods=2", /Pods: 0 of 2/, /./, /gold.*It has recovered/, /./]);
  });

  await test.step("a labelled tenant is suspended by one command, and stays listed", async () => {
    await manage(name);
    await runCopied("to suspend it", "label");
    await expect(cells(name)).toHaveText([`${name}Owner: ${owner}Labelled`, "Suspended", /./, /./, "Nothing", /./, /./]);
  });

  await test.step("a console tenant is changed, suspended and resumed in the page", async () => {
    await page.getByLabel("Search").fill(user.namespace);
    await manage(user.namespace);
    await dialog.getByLabel("Quota").fill("functions=many");
    await page.keyboard.press("Enter");
    await expect(alert(dialog, "The tenant was not changed")).toContainText("many");
    await dialog.getByLabel("Plan", { exact: true }).selectOption("e2e-plan");
    await dialog.getByLabel("Quota").fill("functions=50");
    await page.keyboard.press("Enter");
    await expect(cell(user.namespace, "Plan")).toHaveText("e2e-planfunctions=50");
    await expect(cell(user.namespace, "In use")).toContainText("Functions: 1 of 50");

    await manage(user.namespace);
    await button(dialog, "Suspend").click();
    expect((await user.read("me")).tenant, "nothing happens before the confirmation").toBe("active");
    await button(page.getByRole("dialog", { name: "Suspend" }), "Suspend").click();
    await expect(cell(user.namespace, "Phase")).toHaveText("Suspended");
    await expect(cell(user.namespace, "This month")).toHaveText(/^Invocations: 1\D/);
    await expect(page.getByRole("table", { name: "Tenants" })).not.toContainText("Unknown");
    await manage(user.namespace);
    await button(dialog, "Resume").click();
    await expect.poll(async () => (await user.read("me")).tenant).toBe("active");
  });

  await test.step("usage and the audit trail, also as CSV", async () => {
    await openTab(page, "Audit");
    await page.getByRole("searchbox", { name: "Namespace" }).fill(name);
    await expect(page.getByRole("row").nth(1)).toContainText(new RegExp(`${name}Owner: ${owner}.*Tenant suspended`));
    await expect(page.locator(".planted")).toHaveCount(0);
    const audit = await downloaded();
    expect(audit).toMatch(new RegExp(`${name}.*tenantSuspended`));
    expect(audit).not.toContain(user.namespace);

    await page.goto(`/console/#/tenants/usage?namespace=${user.namespace}`);
    await page.getByRole("link", { name: `All functions of ${user.namespace}` }).click();
    await expect(page.getByRole("link", { name: "one", exact: true })).toBeVisible();
    await inspect(page, "all-usage");
    expect(await downloaded()).toMatch(new RegExp(`${user.namespace},.*,one,`));
    await page.getByRole("link", { name: "one", exact: true }).click();
    await openTab(page, "Logs");
    await expect(page.getByRole("log")).toContainText("seen by the operator");
  });
});

test("an operator pages through the tenants", async ({ page }) => {
  const prefix = `paged-${randomUUID().slice(0, 8)}`;
  // Suspended ones, which cost the cluster least.
  createNamespaces(Array.from({ length: 51 }, (_, i) => `${prefix}-${100 + i}`), { "managed-by": "fission-console" });
  await signIn(page, operatorToken);
  await page.getByLabel("Search").fill(prefix);
  await expect(page.getByText("1 to 50 of 51 tenants")).toBeVisible();
  await button(page, "Next").click();
  await expect(page.getByRole("row").last()).toContainText(new RegExp(`${prefix}-150.*Suspended`));
  await expect(page.getByRole("row")).toHaveCount(2);
  await page.getByLabel("Search").fill(`${prefix} nothing`);
  await expect(page.getByText("No tenant matches")).toBeVisible();
});

test("a tenant gets nothing of the operator's", async ({ page, user }) => {
  await signIn(page, user.token, "#/tenants");
  await expect(page.getByRole("heading", { name: "Functions", exact: true })).toBeVisible();
  await expect(page.getByRole("navigation").getByRole("link")).toHaveText(["Functions", "Secrets", "Usage", "Audit", "Team"]);
  const [refused, unknown] = [await user.call("GET", "operator/tenants"), await user.call("GET", "operator/nothing")];
  expect([refused.status(), await refused.text()]).toEqual([404, await unknown.text()]);
});
