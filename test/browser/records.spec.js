import { alert, button, expect, inspect, kubectl, openScreen, openTab, reply, run, signIn, test } from "./fixtures.js";

const markup = "<img src=icon.svg class=planted>";
const oddID = `${markup.replaceAll(" ", "/")}&?#%`;
const code = `import json, time

def main(event):
    if event["path"] == "/night":
        print(json.dumps({"level": "error", "msg": "the night job broke"}))
        return "broken", 500
    if event["body"] == "hang":
        time.sleep(30)
    first, last = map(int, event["body"].split())
    for i in range(first, last + 1):
        print("line", i, "${markup}" if i == 1 else "")
    return "done"
`;

const numbers = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

// One function serves all steps, as its pod costs more than they do.
test("a function's logs, invocations, metrics, usage and audit trail", async ({ page, user, request }) => {
  const [log, box] = [page.getByRole("log"), page.getByRole("group", { name: "Lines" })];
  const shown = () => log.evaluate((element) => Array.from(element.textContent.matchAll(/line (\d+) /g), ([, number]) => Number(number)));
  const line = (number) => log.getByText(`line ${number} `);
  const topOf = async (number) => Math.round((await line(number).boundingBox()).y - (await box.boundingBox()).y);
  const rows = (name) => page.getByRole("table", { name }).locator("tbody tr");
  // Only a public function's caller can choose the invocation's ID.
  const { url } = await user.create({ name: "job", language: "python", code, access: "public", route: "/job/*", methods: ["POST"] });
  const call = (data, id) => request.post(`${url}/day`, { data, headers: id ? { "X-Fission-Request-Id": id } : {} });

  await test.step("a call leads to its lines", async () => {
    await signIn(page, user.token, "#/functions/job");
    await run(page, "1 2");
    await expect(reply(page)).toHaveText("done");
    await call("3 700");
    await page.getByRole("link", { name: "Show this call's log lines" }).click();
    await expect.poll(shown).toEqual([1, 2]);
    await expect(log).toContainText(markup);
    await expect(page.locator(".planted")).toHaveCount(0);
  });

  await test.step("earlier lines load, and new ones leave the reader's place alone", async () => {
    await page.getByLabel("Invocation", { exact: true }).clear();
    await expect(line(700)).toBeInViewport();
    await expect(box).toContainText("There are earlier lines.");
    await button(page, "Load earlier").focus();
    const [first] = await shown();
    const top = await topOf(first);
    await page.keyboard.press("Enter");
    await expect(box).toContainText("The log begins here.");
    await expect(box).toBeFocused();
    await call("701 1400");
    await expect.poll(shown).toEqual(numbers(1, 1400));
    expect(Math.abs((await topOf(first)) - top)).toBeLessThanOrEqual(1);
  });

  await test.step("the view is bounded, and leaves no gap at either end", async () => {
    await call("1401 2100");
    await expect(page.getByText("2,000 lines. The view is full")).toBeVisible();
    expect((await shown())[0]).toBe(1);
    await button(page, "Go to the latest").click();
    await expect(line(2100)).toBeInViewport();
    expect(await shown()).toEqual(numbers(101, 2100));
    await button(page, "Load earlier").click();
    await expect(box).toContainText("The log begins here.");
    const all = await shown();
    expect(all).toEqual(numbers(1, all.length));
    await button(page, "Go to the latest").click();
    await expect(line(2100)).toBeInViewport();
  });

  await test.step("a search follows, pauses, and outlasts the database's absence", async () => {
    await page.getByLabel("Search").fill("line 210");
    await expect.poll(shown).toEqual([210, 2100]);
    await expect(page).toHaveURL(/logs\?search=line\+210$/);
    await page.getByLabel("Follow").uncheck();
    await call("2101 2101");
    await expect.poll(async () => (await user.read("functions/job/logs?search=2101+")).lines).not.toEqual([]);
    expect(await shown()).toEqual([210, 2100]);

    // The other tests need the database meanwhile, so only this page loses it.
    await page.route("**/logs?*", (request) => request.fulfill({ status: 503, json: { error: "the database is away" } }));
    await page.getByLabel("Follow").check();
    await expect(alert(page, "The records cannot be read for now")).toContainText("The database is away");
    await page.unroute("**/logs?*");
    await expect.poll(shown).toEqual([210, 2100, 2101]);
    await expect(alert(page, "The records cannot be read for now")).toBeHidden();
  });

  await test.step("a failed run of a schedule shows, and leads to its lines", async () => {
    const schedule = { name: "nightly", functionName: "job", cron: "@every 1s", method: "POST", subpath: "/night" };
    await user.call("POST", "timetriggers", schedule);
    await openTab(page, "Schedules");
    await expect(rows("Schedules")).toContainText("Last run failed");
    await user.put("timetriggers/nightly", { ...schedule, cron: "0 3 1 1 *" });
    await inspect(page, "failed-schedule");
    await page.getByRole("list", { name: "Last runs of nightly" }).getByRole("link").last().click();
    await expect(log.locator(".line")).toHaveText([/error .*the night job broke/]);
  });

  await test.step("the failed invocations, and the platform's own line", async () => {
    await user.put("functions/job/timeout", { timeout: 1 });
    expect((await call("hang", oddID)).status()).toBe(504);
    await openTab(page, "Invocations");
    await expect(rows("Invocations").first()).toContainText(/Status 504.*class=planted/);
    await expect(rows("Invocations").last()).toContainText(/Status 200.*Console/);
    await expect(page.locator(".planted")).toHaveCount(0);
    await inspect(page, "invocations");
    await page.getByLabel("Only failed ones").check();
    await expect(rows("Invocations").last()).toContainText(/Status 500.*Schedule nightly/);
    await page.getByRole("link", { name: oddID }).click();
    await page.reload();
    await expect(page.getByLabel("Invocation", { exact: true })).toHaveValue(oddID);
    await expect(log.locator(".platform")).toContainText(/platform .*time/i);
    await page.getByLabel("Invocation", { exact: true }).clear();
    await page.getByLabel("Level").selectOption("Warning and up");
    await expect(log).toContainText("the night job broke");
    expect(await shown()).toEqual([]);
    await inspect(page, "logs");
    await page.goBack();
    await expect(page.getByLabel("Only failed ones")).toBeChecked();
  });

  await test.step("invocations come in pages, and by time", async () => {
    for (let i = 0; i < 50; i++) await call("1 0", `late-${i}`);
    await page.getByLabel("Only failed ones").uncheck();
    await expect(rows("Invocations").locator("a")).toHaveText(numbers(0, 49).reverse().map((i) => `late-${i}`));
    await button(page, "Next").click();
    await expect(rows("Invocations").first()).toContainText("Status 504");
    await page.getByLabel("Time", { exact: true }).selectOption("From and to");
    await page.getByLabel("To", { exact: true }).fill("2020-01-01T09:00");
    await expect(page.getByText("No invocation to show.")).toBeVisible();
    await expect(page, "09:00 in Tokyo").toHaveURL(/to=2020-01-01T00%3A00/);
  });

  const { invocations } = await user.read("functions/job/invocations?limit=500");
  const errors = invocations.filter(({ status }) => status >= 500).length;
  const total = (term) => page.locator(".totals dl > div").filter({ has: page.getByText(term, { exact: true }) }).locator("dd");
  // A chart is drawn if its canvas has the colour that its bars or its first line should have.
  const isDrawn = (name, variable) => page.getByRole("img", { name }).evaluate((canvas, variable) => {
    canvas.style.color = `var(${variable})`;
    const ink = getComputedStyle(canvas).color.match(/\d+/g).map(Number);
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.some((_, i) => i % 4 === 0 && ink.every((value, channel) => data[i + channel] === value));
  }, variable);

  await test.step("metrics", async () => {
    await openTab(page, "Metrics");
    await expect(total("Calls")).toHaveText(String(invocations.length));
    await expect(total("Errors")).toHaveText(String(errors));
    await expect.poll(() => isDrawn(/^Errors per/, "--bad")).toBe(true);
    await page.getByText("Show as a table").press("Enter");
    await expect(rows("Metrics").first()).toContainText(/\d m?s/);
    await inspect(page, "metrics");
    await page.emulateMedia({ colorScheme: "dark" });
    await page.getByRole("combobox", { name: "Time" }).selectOption("Last week");
    await expect.poll(() => isDrawn(/^Calls per 30 minutes/, "--accent")).toBe(true);
  });

  await test.step("usage", async () => {
    await page.getByRole("link", { name: "Usage" }).click();
    await expect(total("Invocations")).toHaveText(String(invocations.length));
    await expect(rows("Usage by function").filter({ hasText: "job" }).getByRole("cell")).toContainText(["job", String(invocations.length), String(errors)]);
    await expect.poll(() => isDrawn(/^Invocations by day/, "--accent")).toBe(true);
    await inspect(page, "usage");
    await page.getByLabel("Month", { exact: true }).selectOption({ index: 1 });
    await expect(page.getByText("Nothing was used in this month.")).toBeVisible();
  });

  await test.step("the audit trail has refused changes too", async () => {
    kubectl(["annotate", "--overwrite", "namespace", user.namespace, `fission.io/owner=${markup}`]);
    expect((await user.call("PUT", "functions/job/settings", { memory: "lots" })).status()).toBe(400);
    await user.call("DELETE", "functions/job");
    await page.getByRole("link", { name: "Audit" }).click();
    await expect(rows("Audit trail").filter({ hasText: "Owner changed" })).toContainText(markup);
    await expect(page.locator(".planted")).toHaveCount(0);
    await inspect(page, "audit");
    await page.getByLabel("Function", { exact: true }).fill("job");
    await expect(rows("Audit trail").first()).toContainText(new RegExp(`${user.namespace}Delete function job.*Done`));
    await expect(rows("Audit trail").nth(1)).toContainText(/Change settings job.*memory.*Refused, 400/);
    await expect(rows("Audit trail").last()).toContainText("Create function job");
  });

  await test.step("a deleted function's records can be read, and without Chart.js the figures are a table", async () => {
    await page.route("**/editor/chart.js", (request) => request.fulfill({ status: 404 }));
    await openScreen(page, "#/functions/job/metrics");
    await page.reload();
    await expect(page.getByText("Its records are kept for a while.")).toBeVisible();
    await expect(page.getByText("The charts did not load.")).toBeVisible();
    await expect(rows("Metrics").first()).toBeVisible();
  });
});
