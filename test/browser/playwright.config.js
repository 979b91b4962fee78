import { execFileSync } from "node:child_process";

if (!process.env.CONSOLE_URL) throw new Error("CONSOLE_URL is not set: run `make test-browser`");

export default {
  outputDir: "../../.local/browser-results",
  reporter: "list",
  forbidOnly: Boolean(process.env.CI),
  fullyParallel: true,
  workers: 3,
  timeout: 5 * 60_000,
  expect: { timeout: 2 * 60_000 },
  use: {
    baseURL: process.env.CONSOLE_URL,
    locale: "en-GB",
    timezoneId: "Asia/Tokyo",
    // Without a GPU, a spinner that turns smoothly keeps a processor busy.
    contextOptions: { reducedMotion: "reduce" },
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
    permissions: ["clipboard-read", "clipboard-write"],
    launchOptions: {
      executablePath: execFileSync("which", ["chromium-headless-shell"], { encoding: "utf8" }).trim(),
      // The browser reaches nothing but the console, the router and the tests' own servers.
      args: ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
    },
  },
};
