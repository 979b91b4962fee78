// A deploy, from its request to its outcome. It goes on when the user leaves its screen.

import { find, pathOf, request } from "../lib/api.js";
import { ApiError, hasStatus } from "../lib/http.js";
import { isSameRelease, isUnderWay, readReleases, wasStale } from "../lib/releases.js";
import { currentScope, untilScope } from "../session/scope.js";
import { traceOrder } from "./trace.js";

/** @typedef {import("../lib/types.js").Release} Release */

/**
 * A request that may make a release. `files`, `zip` or `settings` say what it carries, by which its release can be recognised.
 * @typedef {object} Order
 * @property {string} name
 * @property {string} method
 * @property {string} path
 * @property {object} body
 * @property {string} [etag]
 * @property {number} [share] The percentage of calls for the new release.
 * @property {import("../lib/releases.js").Files | null} [files]
 * @property {File} [zip]
 * @property {import("../lib/settings.js").Settings} [settings]
 */

/**
 * In "tracing" the reply was lost. A release that cannot be built or loaded is "refused", and a request that made none has "failed".
 * @typedef {"sending" | "tracing" | "following" | "deployed" | "refused" | "cancelled" | "failed"} Phase
 */

const pause = 500;
// A request whose reply was lost may still be on its way.
const tracesBeforeGivingUp = 6;

/** Emits "change" at each step of any deploy, and then "end". Both have the deploy as their detail. */
export const deployEvents = new EventTarget();

/** @type {Map<string, Deploy>} The last one of each function, by scope. */
const deploys = new Map();

/** @param {string} name */
export function deployOf(name) {
  return deploys.get(`${currentScope()} ${name}`);
}

/** @param {Order} order */
export function startDeploy(order) {
  return new Deploy(order.name, order);
}

/**
 * Follows a release that another tab began, or this one before a reload.
 * @param {string} name
 * @param {Release[]} releases
 */
export function adoptDeploy(name, releases) {
  const [last, release] = [deployOf(name), releases.find(isUnderWay)];
  if (release && !last?.underWay && !(last?.release && isSameRelease(last.release, release))) new Deploy(name, release.number);
}

/**
 * Cancels those whose request has not left yet. It would otherwise leave when their scope is next entered.
 * @param {(scope: string) => boolean} isMeant
 */
export function cancelUnsentDeploys(isMeant) {
  for (const [key, deploy] of deploys) if (deploy.unsent && isMeant(key.split(" ")[0])) deploy.cancel();
}

export class Deploy {
  /** @type {Phase} */
  phase = "sending";
  /** How much of the request has been sent, from 0 to 1. */
  sent = 0;
  /** The release's, once it is known. */
  number = 0;
  /** @type {Release | undefined} */
  release;
  /** @type {Release | undefined} The release that was the current one. */
  previous;
  /** The request changed nothing that a release holds. */
  sameRelease = false;
  /** Of a change that is stored, but that a router has not confirmed. */
  warning = "";
  cancelling = false;
  dismissed = false;
  outdated = false;
  /** @type {unknown} Why it failed, or while it is under way, why it cannot be followed. */
  error = null;
  #scope = currentScope();
  #upload = new AbortController();
  #requested = false;

  /**
   * @param {string} name
   * @param {Order | number} what An order to send, or the number of a release to follow.
   */
  constructor(name, what) {
    this.name = name;
    this.order = typeof what === "number" ? undefined : what;
    deploys.set(`${this.#scope} ${name}`, this);
    /** @type {Promise<Phase>} It never rejects. */
    this.ended = this.#run(what).catch((error) => {
      this.error = error;
      return /** @type {Phase} */ (hasStatus(error, 422) ? "refused" : "failed");
    }).then((phase) => {
      this.#enter(phase);
      deployEvents.dispatchEvent(new CustomEvent("end", { detail: this }));
      return phase;
    });
    this.#enter("sending");
  }

  get underWay() {
    return ["sending", "tracing", "following"].includes(this.phase);
  }

  get unsent() {
    return Boolean(this.order) && !this.#requested;
  }

  cancel() {
    if (!this.underWay) return;
    this.cancelling = true;
    // A request that has arrived makes a release whatever the browser does. So its reply is awaited, for the number to cancel.
    if (this.order?.zip && this.sent < 1) this.#upload.abort();
    this.#enter(this.phase);
  }

  dismiss() {
    this.dismissed = true;
    this.#enter(this.phase);
  }

  /**
   * Withdraws what its outcome says of the traffic, once a rollback, a later release or a deletion has made that untrue.
   * @param {Release[]} releases A reading from after its end.
   */
  review(releases) {
    const claimed = this.release && this.phase === "deployed" ? this.release : this.previous;
    if (this.underWay || this.outdated || !claimed || releases.some((one) => isSameRelease(one, claimed) && one.traffic === claimed.traffic)) return;
    this.outdated = true;
    this.dismissed ||= this.phase === "deployed";
    this.#enter(this.phase);
  }

  /** @param {Phase} phase */
  #enter(phase) {
    this.phase = phase;
    deployEvents.dispatchEvent(new CustomEvent("change", { detail: this }));
  }

  /**
   * @param {Order | number} what
   * @returns {Promise<Phase>}
   */
  async #run(what) {
    const before = await (this.order ? readReleases(this.name) : this.#retry(() => readReleases(this.name)));
    this.previous = before.find((release) => release.current);
    if (typeof what === "number") {
      this.number = what;
    } else {
      if (this.cancelling) return "cancelled";
      this.#requested = true;
      const number = await this.#send(what, before);
      if (number === undefined) return "cancelled";
      // The number alone does not tell, since that of a first release that failed is used again.
      [this.number, this.sameRelease] = [number, number === this.previous?.number];
    }
    return this.sameRelease ? "deployed" : this.#follow();
  }

  /**
   * @param {Order} order
   * @param {Release[]} before The releases before it.
   * @returns {Promise<number | undefined>} The release's number, unless the order was cancelled before it made one.
   */
  async #send(order, before) {
    const { method, path, body, etag, share } = order;
    const { signal } = this.#upload;
    const progress = (/** @type {number} */ sent) => {
      this.sent = sent;
      this.#enter(this.phase);
    };
    try {
      const reply = await request(method, `${path}?wait=false${share === undefined ? "" : `&traffic=${share}`}`, { body, etag, progress, signal });
      this.warning = reply.warning ?? "";
      return reply.release;
    } catch (error) {
      if (!signal.aborted && !(error instanceof ApiError && error.uncertain)) throw error;
      this.#enter("tracing");
      for (let traces = 0; traces < tracesBeforeGivingUp; traces++) {
        const number = await this.#retry(() => traceOrder(order, before));
        if (number !== undefined) return number;
        await this.#sleep();
      }
      if (this.cancelling) return undefined;
      throw error instanceof ApiError && error.status !== 0 ? new ApiError(error.status, error.message) : new ApiError(0, "the request did not reach the console");
    }
  }

  /** @returns {Promise<Phase>} */
  async #follow() {
    const path = pathOf("functions", this.name, "releases", this.number);
    for (;;) {
      /** @type {Release | null} */
      const release = await this.#retry(() => find(path));
      if (!release || (this.release && !isSameRelease(this.release, release))) return "cancelled";
      this.release = release;
      if (wasStale(release) && !this.cancelling) throw new ApiError(412, release.error ?? "");
      if (release.state === "failed") return this.cancelling ? "cancelled" : "refused";
      if (!isUnderWay(release)) return "deployed";
      this.#enter("following");
      // If it is too late, or the request is lost, the next reading shows that.
      if (this.cancelling) await request("DELETE", path).catch(() => {});
      await this.#sleep();
    }
  }

  /**
   * Reads until it succeeds, since the outcome is unknown without it.
   * @template T
   * @param {() => Promise<T>} read
   */
  async #retry(read) {
    for (; ; await this.#sleep(2 * pause)) {
      try {
        const result = await read();
        this.error = null;
        return result;
      } catch (error) {
        if (hasStatus(error, 410)) throw error;
        this.error = error;
        this.#enter(this.phase);
      }
    }
  }

  /** It also waits while the user is in another tenant, or while nobody or someone else is signed in. */
  async #sleep(time = pause) {
    await new Promise((resolve) => setTimeout(resolve, time));
    await untilScope(this.#scope);
  }
}
