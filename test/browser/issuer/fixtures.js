// A console whose stand is a real issuer. It is a pod of its own, since a stand would change every demo token's namespace.

import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createListener } from "node:net";
import { join } from "node:path";

import { button, expect, kubectl, test as base } from "../fixtures.js";
import { clientID, Issuer } from "./provider.js";

const namespace = process.env.FISSION_NAMESPACE;
// Pods reach the node at this address. The browser is outside the cluster's network, and maps it to 127.0.0.1.
const nodeAddress = process.env.BUILD_REGISTRY_ADDRESS.split(":")[0];

/**
 * @template {import("node:net").Server} Server
 * @param {Server} server
 */
async function onLoopback(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}

/**
 * The Deployment's pod with other stands. It keeps the label by which the NetworkPolicies let it through. It has no
 * pod-template-hash, so no ReplicaSet adopts it, and a readiness gate that never opens keeps the Services' calls away.
 * @param {string} name
 * @param {object} stands
 */
function consolePod(name, stands) {
  const { metadata: { labels }, spec } = JSON.parse(kubectl(["get", "deployment", "console", "--namespace", namespace, "--output=json"])).spec.template;
  const [container] = spec.containers;
  container.env.find((variable) => variable.name === "CONSOLE_STANDS").value = JSON.stringify(stands);
  container.readinessProbe.periodSeconds = 1;
  delete container.lifecycle;
  return {
    apiVersion: "v1", kind: "Pod", metadata: { name, namespace, labels },
    // The deadline ends one that a killed test has left behind.
    spec: { ...spec, readinessGates: [{ conditionType: "fission.io/never" }], activeDeadlineSeconds: 600, terminationGracePeriodSeconds: 5 },
  };
}

// eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
async function startStand({}, use) {
  const name = `console-login-${randomUUID().slice(0, 8)}`;
  const pod = ["pod", name, "--namespace", namespace];
  const bridge = spawn("fission-local", ["exec", "--", process.execPath, join(import.meta.dirname, "bridge.js")], { stdio: ["ignore", "inherit", "inherit", "ipc"] });
  const ended = once(bridge, "exit").then(([status]) => Promise.reject(new Error(`the bridge to the cluster's network ended with status ${status}`)));
  const order = (message, socket) => {
    bridge.send(message, socket);
    return Promise.race([once(bridge, "message"), ended]);
  };
  const [forBrowser, forPod, entrance] = [await onLoopback(createServer()), createServer(), await onLoopback(createListener())];
  try {
    const [consoleURL, { port }] = [`http://127.0.0.1:${entrance.address().port}`, forBrowser.address()];
    const issuer = new Issuer(`http://${nodeAddress}:${port}`, `${consoleURL}/console/callback`);
    const [, socket] = await order({ listen: { host: nodeAddress, port } });
    forPod.listen(socket);
    for (const server of [forBrowser, forPod]) server.on("request", issuer.handler);

    kubectl(["create", "--filename=-"], JSON.stringify(consolePod(name, { prod: { issuer: issuer.url, audience: clientID, clientID } })));
    kubectl(["wait", ...pod, "--for=condition=ContainersReady", "--timeout=2m"]);
    await order({ forward: { host: kubectl(["get", ...pod, "--output=jsonpath={.status.podIP}"]), port: 8090 } }, entrance);
    entrance.close();
    await use({ issuer, consoleURL });
  } finally {
    kubectl(["delete", ...pod, "--ignore-not-found", "--wait=false"]);
    bridge.kill();
    for (const server of [forBrowser, forPod, entrance]) server.close();
  }
}

// Someone with an account at the issuer. Their tenant is deleted after the test.
// eslint-disable-next-line no-empty-pattern -- As above.
async function newPerson({}, use) {
  const account = `ada-${randomUUID().slice(0, 8)}`;
  const namespace = `fission-${createHash("sha256").update(account).digest("hex").slice(0, 16)}`;
  await use({ account, email: `${account}@example.com`, namespace });
  kubectl(["delete", "namespace", namespace, "--ignore-not-found", "--wait=false"]);
}

export const test = base.extend({
  stand: [startStand, { scope: "worker", timeout: 3 * 60_000 }],
  issuer: ({ stand }, use) => use(stand.issuer),
  baseURL: ({ stand }, use) => use(stand.consoleURL),
  person: newPerson,
  otherPerson: newPerson,
});

/**
 * Fills in the issuer's login page, and agrees on its consent page.
 * @param {import("@playwright/test").Page} page
 * @param {{account: string}} person
 */
export async function logInAtIssuer(page, { account }) {
  await page.getByPlaceholder("Enter any login").fill(account);
  await page.getByPlaceholder("and password").fill("any");
  await button(page, "Sign-in").click();
  await consent(page);
}

/** @param {import("@playwright/test").Page} page A popup closes soon after, so the click waits for nothing. */
export async function consent(page) {
  await expect(page.getByRole("heading", { name: "Authorize" })).toBeVisible();
  await button(page, "Continue").click({ noWaitAfter: true });
}
