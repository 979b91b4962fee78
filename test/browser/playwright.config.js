import { execFileSync } from "node:child_process";

if (!process.env.CONSOLE_URL) throw new Error("CONSOLE_URL is not set: run `make test-browser`");

// The test's issuer has one URL for the browser and for pods, which reach the node at this address.
const nodeAddress = process.env.BUILD_REGISTRY_ADDRESS.split(":")[0];

export default {
  outputDir: "../../.local/browser-results",
  reporter: "list",
  forbidOnly: Boolean(process.env.CI),
  fullyParallel: true,
  workers: 3,
  // The login's tests run one after another, and mostly wait for tokens to expire. Begun last, they would hold up the end.
  projects: [{ name: "login", testMatch: "login.spec.js" }, { name: "demo", testIgnore: "login.spec.js" }],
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
      args: ["--disable-gpu", "--no-proxy-server", `--host-resolver-rules=MAP ${nodeAddress} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1`],
    },
  },
};
