// Finds out what became of a deploy whose reply was lost.

import { find, pathOf } from "../lib/api.js";
import { isSameRelease, isUnderWay, readFiles, readReleases } from "../lib/releases.js";
import { fieldsOf, releaseLines } from "../lib/settings.js";

/** @typedef {import("./deploy.js").Order} Order */

/**
 * @param {Order} order
 * @param {import("../lib/types.js").Release[]} before The releases before it was sent.
 * @returns {Promise<number | undefined>} The number of the release that holds it, if it has arrived.
 */
export async function traceOrder(order, before) {
  for (const release of await readReleases(order.name)) {
    // The same deploy, sent again, joins a release that is under way.
    const isNew = !before.some((old) => isSameRelease(old, release) && !isUnderWay(old));
    if (isNew && (await holds(release, order, before.find(({ current }) => current)))) return release.number;
  }
  if (!order.settings) return undefined;
  // A change of access, route, methods or CORS makes no release.
  /** @type {import("../lib/types.js").Description | null} */
  const fn = await find(pathOf("functions", order.name));
  const { access, route, methods, cors } = fieldsOf(order.settings);
  const saved = fn && fn.etag !== order.etag && fn.access === access && fn.route.endsWith(route.replace(/\/$/, "")) &&
    sameItems(fn.methods, methods) && hasCORS(fn, cors) && hasSettings(fn, order.settings);
  return saved ? fn.release : undefined;
}

/**
 * A new release may also be someone else's.
 * @param {import("../lib/types.js").Release} release
 * @param {Order} order
 * @param {import("../lib/types.js").Release} [previous] The one that was current when it was sent.
 */
async function holds(release, { name, zip, files, settings }, previous) {
  if (zip) return release.archive_filename === zip.name;
  // One with the settings of the release before it came from a deploy of code.
  if (settings) return hasSettings(release, settings) && !(previous && textOf(release) === textOf(previous));
  const stored = await readFiles(name, release.number);
  // By content alone, since the API names a lone file. Edits may have made the zip too large to list.
  const contents = (/** @type {import("../lib/releases.js").Files} */ all) => String([...all.values()].map((content) => JSON.stringify(content)).sort());
  return !stored || !files || contents(stored) === contents(files);
}

/**
 * @param {string[]} a
 * @param {string[]} b
 */
function sameItems(a, b) {
  return a.every((item) => b.includes(item)) && b.every((item) => a.includes(item));
}

/**
 * @param {import("../lib/types.js").Description} fn
 * @param {ReturnType<typeof fieldsOf>["cors"]} sent No headers stand for the default ones.
 */
function hasCORS({ cors }, sent) {
  if (!cors || !sent) return !cors && !sent;
  const lower = (/** @type {string[]} */ names) => names.map((name) => name.toLowerCase());
  return sameItems(lower(cors.origins), lower(sent.origins)) && Boolean(cors.credentials) === sent.credentials &&
    (sent.headers.length === 0 || sameItems(lower(cors.headers ?? []), lower(sent.headers)));
}

/**
 * @param {import("../lib/types.js").ReleaseSettings} stored
 * @param {import("../lib/settings.js").Settings} sent An empty field stands for whatever the default is.
 */
function hasSettings(stored, sent) {
  const expected = { ...sent, entrypoint: sent.entrypoint || stored.entrypoint, memory: sent.memory || stored.memory };
  return textOf(stored) === String(releaseLines(expected));
}

/** @param {import("../lib/types.js").ReleaseSettings} stored */
function textOf(stored) {
  return String(releaseLines({ ...stored, env: Object.entries(stored.env ?? {}), secrets: stored.secrets ?? [] }));
}
