import { button, editor, expect, inspect, kubectl, openScreen, signIn, test, writeCode } from "./fixtures.js";

test("the namespace becomes ready stage by stage, and says what holds it up", async ({ page, user }) => {
  kubectl(["create", "--filename=-"], JSON.stringify({
    apiVersion: "v1", kind: "Namespace",
    metadata: { name: user.namespace, labels: { "managed-by": "fission-console", "fission.io/managed": "true" }, annotations: { "fission.io/profile": "gold" } },
  }));
  await signIn(page, user.token);
  await expect(page.getByRole("listitem")).toHaveText([/namespace: done$/, /: waiting.*the profile "gold"/, /: waiting$/]);
  await expect(page.getByText("send your operator this message")).toBeVisible();
  await inspect(page, "onboarding");

  kubectl(["annotate", "--overwrite", "namespace", user.namespace, "fission.io/profile=console"]);
  await expect(page.getByRole("heading", { name: "Deploy your first function" })).toBeVisible();
});

test("a suspended or deleted tenant is told so, and only the user makes a new one", async ({ page, user }) => {
  const title = (name) => page.getByRole("heading", { name, exact: true });
  const label = (change) => kubectl(["label", "--overwrite", "namespace", user.namespace, change]);
  await signIn(page, user.token, "#/new");
  await expect(editor(page)).toBeVisible();
  const mayCreate = [];
  page.on("request", (request) => request.headers()["x-auth-token"] && request.headers()["x-create-tenant"] !== "false" && mayCreate.push(request.url()));

  await page.getByRole("link", { name: "Functions" }).click();
  label("fission.io/managed-");
  await expect(title("Your namespace is suspended")).toBeVisible();
  await page.reload();
  await expect(title("Your namespace is suspended")).toBeVisible();
  await inspect(page, "suspended");
  label("fission.io/managed=true");

  await page.getByRole("link", { name: "New function" }).click();
  await writeCode(page, "# typed before the deletion");
  await page.getByRole("link", { name: "Functions" }).click();
  await user.call("DELETE", "ns");
  await expect(title("Your namespace is being deleted")).toBeVisible();
  await expect(title("You have no namespace")).toBeVisible();
  await page.getByRole("link", { name: "Secrets" }).click();
  await expect(page.getByText("are kept for as long as this tab stays open")).toBeVisible();
  await inspect(page, "no-tenant");
  expect(mayCreate).toEqual([]);
  expect((await user.read("me")).tenant).toBe("none");

  await button(page, "Create a namespace").click();
  await expect(title("No secrets yet")).toBeVisible();
  expect(mayCreate).toEqual([expect.stringContaining("/ns/status")]);
  await openScreen(page, "#/new");
  await expect(editor(page)).toContainText("typed before the deletion");
});

test("a reload makes no tenant", async ({ page, user }) => {
  await page.goto("/console/");
  await page.evaluate((session) => sessionStorage.setItem("fission-console/session", session), JSON.stringify({ token: user.token, env: "" }));
  await page.reload();
  await expect(button(page, "Create a namespace")).toBeVisible();
  expect((await user.read("me")).tenant).toBe("none");
});
