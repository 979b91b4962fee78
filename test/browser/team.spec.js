import { alert, button, copiedCurl, deployPanel, editor, enterToken, expect, holdWrites, inspect, openScreen, openTab, reply, run, says, signIn, test, writeCode } from "./fixtures.js";

const title = (page, name) => page.getByRole("heading", { name, exact: true });
const follow = (page, name) => page.getByRole("link", { name, exact: true }).click();
const dialog = (page) => page.getByRole("dialog");
const rowIn = (page, table, text) => page.getByRole("table", { name: table }).getByRole("row").filter({ hasText: text });

async function switchTo(page, namespace) {
  await page.getByRole("button", { name: "Switch tenant" }).click();
  await dialog(page).getByRole("button", { name: namespace }).click();
}

// Makes the guest a member through the API, and returns the path of that membership.
async function join(owner, guest, role) {
  const { code } = await (await owner.call("POST", "invitations", { role })).json();
  expect((await guest.call("POST", "invitations/accept", { code })).status()).toBe(200);
  return `members/${(await guest.read("me")).id}`;
}

test("an owner invites, a guest joins and makes a key, and both end with the guest's removal", async ({ page, context, request, user, otherUser }) => {
  const guest = await context.newPage();
  const statusWith = async (key) => (await request.get("/console/api/functions", { headers: { "X-Auth-Token": key } })).status();
  const address = "o'neil&amp@example.com";
  async function invite(role, email) {
    await button(page, "Invite someone").click();
    await page.getByLabel("Role", { exact: true }).selectOption(role);
    await page.getByLabel("Email").fill(email);
    await button(page, "Create link").click();
    await button(page, "Copy the link").click();
    await expect(dialog(page)).toContainText("Copied the link.");
    await button(page, "Done").click();
    return page.evaluate(() => navigator.clipboard.readText());
  }
  async function createKey(tab, name) {
    await button(tab, "Create key").click();
    await dialog(tab).getByLabel("Name").fill(name);
    await dialog(tab).getByLabel("Role").selectOption("viewer");
    await dialog(tab).getByLabel("Expires").selectOption("In 7 days");
    await button(tab, "Create").click();
    return tab.getByRole("group", { name: "Key", exact: true }).textContent();
  }
  await signIn(page, user.token, "#/team");

  await test.step("the last owner cannot leave", async () => {
    await button(page, "Leave this tenant").click();
    await button(dialog(page), "Leave").click();
    await expect(alert(page, "You are still a member")).toContainText("make another member an owner first");
    await button(page, "Cancel").click();
  });

  await test.step("an invitation for another address is refused, and one that is withdrawn is gone", async () => {
    await signIn(guest, otherUser.token, new URL(await invite("viewer", address)).hash);
    await expect(alert(guest, "The invitation cannot be accepted")).toContainText(`is for ${address}`);
    await rowIn(page, "Invitations", address).getByRole("button", { name: "Withdraw" }).click();
    await button(dialog(page), "Withdraw").click();
    await expect(page.getByText("No open invitations.")).toBeVisible();
    await guest.reload();
    await expect(alert(guest, "There is no such invitation")).toBeVisible();
  });

  await test.step("a link to a tenant that the reader does not belong to says so", async () => {
    for (const [link, named] of [["/console/?tenant=a/b ü#/team", "a_b__"], [page.url(), user.namespace]]) {
      await guest.goto(link);
      await expect(title(guest, "You are not a member of this tenant")).toBeVisible();
      await expect(guest).toHaveURL(`/console/?tenant=${named}#/team`);
    }
  });

  await test.step("the guest joins on a click, and gets no namespace of their own", async () => {
    const link = await invite("owner", "");
    expect(new URL(link).search).toBe("");
    await guest.goto(link);
    await expect(guest.getByRole("definition")).toHaveText([`demo:${user.namespace}`, user.namespace, `demo:${user.namespace}`, "Owner"]);
    await inspect(guest, "join");
    expect(await user.read("members")).toHaveLength(1);
    await button(guest, "Accept").click();
    await expect(title(guest, "Deploy your first function")).toBeVisible();
    await button(guest, "Sign out").click();
    await signIn(guest, otherUser.token, "#/team");
    await expect(rowIn(guest, "Members", "(you)")).toContainText(otherUser.namespace);
    expect((await otherUser.read("me")).tenant).toBe("none");
  });

  await test.step("a key is shown once, and works until it is revoked", async () => {
    const key = await createKey(page, "ci");
    await expect(dialog(page)).toContainText(`FISSION_MT_URL='${process.env.CONSOLE_URL}'`);
    await inspect(page, "key");
    await button(page, "Done").click();
    await expect(rowIn(page, "Keys", "ci")).toContainText("Viewer");
    await expect(page.locator("body")).not.toContainText(key);
    expect(Date.parse((await user.read("keys"))[0].expires_at) - Date.now()).toBeCloseTo(7 * 24 * 3600_000, -6);
    expect(await statusWith(key)).toBe(200);
    await inspect(page, "team");
    await button(page, "Revoke ci").click();
    await button(dialog(page), "Revoke").click();
    await expect(page.getByText("No keys yet.")).toBeVisible();
    await expect.poll(() => statusWith(key)).toBe(401);
  });

  await test.step("a demotion and a removal are said, and the member's key can go with them", async () => {
    const key = await createKey(guest, "laptop");
    await button(guest, "Done").click();
    await button(guest, "Invite someone").click();
    await rowIn(page, "Members", otherUser.namespace).getByRole("button", { name: "Change role" }).click();
    await dialog(page).getByLabel("Role").selectOption("developer");
    await button(page, "Save").click();
    await button(dialog(page), "Keep them").click();
    await expect(alert(guest, "Your role in this tenant is now developer")).toBeVisible();
    await expect(rowIn(guest, "Keys", "laptop")).toBeVisible();
    await expect(guest.getByRole("main").getByRole("button")).toHaveText(["Leave"]);

    await rowIn(page, "Members", otherUser.namespace).getByRole("button", { name: "Remove" }).click();
    await button(dialog(page), "Remove").click();
    await expect(page.getByRole("checkbox", { name: "laptop" })).toBeChecked();
    expect(await statusWith(key)).toBe(200);
    await button(dialog(page), "Revoke").click();
    await expect.poll(() => statusWith(key)).toBe(401);
    await follow(guest, "Secrets");
    await expect(title(guest, "You are no longer a member of this tenant")).toBeVisible();
    await switchTo(guest, otherUser.namespace);
    await expect(button(guest, "Create a namespace")).toBeVisible();
  });

  await follow(page, "Audit");
  for (const action of ["Create invitation", "Withdraw invitation", "Accept invitation", "Create key", "Revoke key", "Change role", "Remove member"]) {
    await expect(page.getByRole("table", { name: "Audit trail" })).toContainText(action);
  }
});

test("drafts and deploys stay in their tenant, and each role gets only its controls", async ({ page, user, otherUser }) => {
  await Promise.all([user.create({ name: "shared", language: "python", code: says("first"), project: "shop" }), otherUser.read("secrets")]);
  const membership = await join(user, otherUser, "developer");
  await signIn(page, otherUser.token);
  await expect(title(page, "Deploy your first function")).toBeVisible();

  await test.step("the address names the tenant, and Back and Forward switch to it", async () => {
    const expectTenant = async ({ namespace }, content) => {
      await expect(content).toBeVisible();
      await expect(page).toHaveURL((url) => url.search === `?tenant=${namespace}`);
    };
    const [own, shared] = [title(page, "Deploy your first function"), page.getByRole("link", { name: "shared", exact: true })];
    await follow(page, "Functions");
    await switchTo(page, user.namespace);
    await expectTenant(user, shared);
    await page.goBack();
    await expectTenant(otherUser, own);
    await page.goForward();
    await expectTenant(user, shared);
    await page.evaluate(() => history.go(-2));
    await expectTenant(otherUser, own);
  });

  await test.step("a teammate's link opens its tenant, and a deploy that waits for another goes on only there", async () => {
    await page.goto(`/console/?tenant=${user.namespace}#/functions/shared`);
    await expect(page.getByText("the project shop. The next fission-mt deploy overwrites")).toBeVisible();
    await expect(editor(page)).toContainText("first");
    await writeCode(page, says("second"));
    const release = await holdWrites(page, "**/code?*");
    await Promise.all([page.waitForRequest("**/code?*"), button(page, "Deploy").click()]);
    await writeCode(page, 'def main():\n    return "third", 401\n');
    await button(page, "Deploy").click();
    await switchTo(page, otherUser.namespace);
    const strays = [];
    page.on("request", (request) => request.url().includes("/functions/shared") && request.headers()["x-tenant"] !== user.namespace && strays.push(request.url()));
    release();
    await expect.poll(async () => (await user.read("functions/shared")).code).toBe(says("second"));
    await expect(title(page, "Deploy your first function")).toBeVisible();

    await page.getByRole("button", { name: "Switch tenant" }).click();
    await inspect(page, "switcher");
    await dialog(page).getByRole("button", { name: user.namespace }).click();
    await follow(page, "shared");
    await expect(deployPanel(page)).toContainText("Release 3 is live.");
    expect(strays).toEqual([]);
  });

  await test.step("a sign-out drops the code and the settings that wait for a deploy", async () => {
    const release = await holdWrites(page, "**/code?*");
    await Promise.all([page.waitForRequest("**/code?*"), button(page, "Deploy").click()]);
    const writes = [];
    page.on("request", (request) => request.method() === "PUT" && writes.push(request.url()));
    await writeCode(page, says("dropped"));
    await button(page, "Deploy").click();
    await expect(page.getByText("Your latest changes are deployed next")).toBeVisible();
    await openTab(page, "Settings");
    await page.getByLabel("Timeout").fill("9");
    await button(page, "Save").click();
    await button(page, "Sign out").click();
    await button(dialog(page), "Sign out").click();
    release();
    await page.goBack();
    await enterToken(page, otherUser.token);
    await follow(page, "shared");
    await expect(deployPanel(page)).toContainText("Nothing has changed since release 3.");
    await expect(editor(page)).toContainText("third");
    expect(writes).toEqual([]);
  });

  await test.step("a lower role is said", async () => {
    await user.put(membership, { role: "viewer" });
    await button(page, "Deploy").click();
    await expect(alert(page, "Your role in this tenant is now viewer")).toBeVisible();
  });

  await test.step("a page that loads with an expired token keeps the tab's tenant, even if its address names none", async () => {
    await page.evaluate((key) => addEventListener("pagehide", () => {
      sessionStorage.setItem(key, JSON.stringify({ ...JSON.parse(sessionStorage.getItem(key)), token: "gone" }));
    }), "fission-console/session");
    await signIn(page, otherUser.token, "#/functions/shared");
    await expect(page).toHaveURL(`/console/?tenant=${user.namespace}#/functions/shared/code`);
  });

  await test.step("a viewer reads and calls", async () => {
    await editor(page).press("x");
    await run(page);
    await expect(reply(page)).toHaveText("third");
    await expect(page.getByText("Status 401"), "the function's own 401 signs nobody out").toBeVisible();
    expect((await copiedCurl(page, otherUser.token)).output).toBe("third");
    const controls = page.getByRole("tabpanel").getByRole("button", { disabled: false });
    await expect(controls, "with no edit to discard").toHaveText(["Run", "Copy as curl"]);
    await inspect(page, "viewer");
    await openTab(page, "Releases");
    await expect(controls).toHaveText(["Log", "Download", "Log", "Download", "Log", "Download"]);
    await openTab(page, "Schedules");
    await expect(page.getByText("None yet.")).toBeVisible();
    await expect(controls).toHaveCount(0);
    await openTab(page, "Settings");
    await expect(page.getByLabel("Timeout")).toBeDisabled();
    await expect(controls).toHaveCount(0);
    await follow(page, "Secrets");
    await expect(title(page, "No secrets yet")).toBeVisible();
    await expect(page.getByRole("main").getByRole("button")).toHaveCount(0);
  });

  await test.step("a caller is told what the role is for, and can leave", async () => {
    await user.put(membership, { role: "caller" });
    await follow(page, "Functions");
    await expect(page.getByRole("group", { name: "Command" })).toContainText(`X-Tenant: ${user.namespace}`);
    await inspect(page, "caller");
    await button(page, "Leave this tenant").click();
    await button(dialog(page), "Leave").click();
    await expect(title(page, "Deploy your first function")).toBeVisible();
    await expect(page.getByRole("button", { name: "Switch tenant" })).toBeHidden();
  });

  await test.step("a founder who has left is told so, and their drafts there are gone", async () => {
    await join(otherUser, user, "owner");
    await openScreen(page, "#/new");
    await page.getByLabel("Name").fill("draft");
    await follow(page, "Team");
    await button(page, "Leave this tenant").click();
    await expect(dialog(page)).toContainText("not saved or deployed yet. They will be lost.");
    await button(dialog(page), "Leave").click();
    await expect(page.getByText("It was made for you, and now belongs to its other members.")).toBeVisible();
    await expect(button(page, "Create a namespace")).toBeHidden();
    await button(page, "Sign out").click();
    await expect(title(page, "Sign in"), "with no question").toBeVisible();
  });
});
