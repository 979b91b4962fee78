import { randomUUID } from "node:crypto";

import { button, expect, inspect, kubectl, operatorToken, signIn, test } from "./fixtures.js";

const components = ["executor", "router", "buildermgr", "storagesvc", "timer", "kubewatcher"];
const run = `browser-test=${randomUUID().slice(0, 8)}`;

function createNamespaces(names, labels, annotations = {}) {
  const items = names.map((name) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, annotations, labels: { ...labels, ...Object.fromEntries([run.split("=")]) } } }));
  kubectl(["create", "--filename=-"], JSON.stringify({ apiVersion: "v1", kind: "List", items }));
}

test.afterEach(() => kubectl(["delete", "namespaces", "--selector", run, "--wait=false"]));

test("an operator sees a tenant fail and recover", async ({ page, user }) => {
  const name = `team-${randomUUID().slice(0, 8)}`;
  const cells = (namespace) => page.getByRole("row", { name: new RegExp(`^(Tenant )?${namespace}`) }).getByRole("cell");
  const chooseProfile = (profile) => kubectl(["annotate", "--overwrite", "namespace", name, `fission.io/profile=${profile}`]);
  const phases = (executor) => components.map((one) => `${one}: ${one === "executor" ? executor : "active"}`).join("");
  await user.create({ name: "one", language: "python", code: "def main(): return 'one'" });
  createNamespaces([name], { "fission.io/managed": "true" }, { "fission.io/profile": "e2e-quota" });

  await signIn(page, operatorToken);
  await expect(page.getByRole("heading", { name: "Tenants" })).toBeVisible();
  await page.getByLabel("Search").fill(user.token);
  await expect(cells("")).toHaveText([`${user.namespace}Made by the console`, "Active", phases("active"), "console", /^Functions: 1 of 20Pods: \d of 30$/, "None"]);
  await page.getByLabel("Search").fill(name.toUpperCase());
  await expect(cells("")).toHaveText([`${name}Labelled`, "Active", phases("active"), "e2e-quota", "Functions: 0Pods: 0 of 3", "None"]);

  chooseProfile("gold");
  await expect(cells(name)).toHaveText([/./, "Failed", phases("failed"), "gold", /./, /^executor: .*names the profile "gold"/]);
  await page.getByLabel("Search").clear();
  await expect(page.getByRole("row").nth(2)).toBeVisible();
  await inspect(page, "tenants");
  await page.getByRole("radio", { name: "Failed" }).check();
  await expect(cells(user.namespace)).toHaveCount(0);
  await page.getByLabel("Search").fill(name);

  chooseProfile("<b>gold</b>");
  await expect(cells(name)).toHaveText([/./, "Failed", /./, "<b>gold</b>", /./, /"<b>gold<\/b>"/]);

  chooseProfile("e2e-quota");
  await expect(cells(name)).toHaveCount(0);
  await page.getByRole("radio", { name: "Active" }).check();
  await expect(cells(name)).toHaveText([/./, "Active", phases("active"), "e2e-quota", /./, /gold.*It has recovered/]);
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
  await expect(page.getByRole("navigation").getByRole("link")).toHaveText(["Functions", "Secrets"]);
  const [refused, unknown] = [await user.call("GET", "operator/tenants"), await user.call("GET", "operator/nothing")];
  expect([refused.status(), await refused.text()]).toEqual([404, await unknown.text()]);
});
