// Reads a function's releases and their files.

import { find, pathOf, request } from "./api.js";
import { hasStatus } from "./http.js";

/** @typedef {import("./types.js").Release} Release */
/** @typedef {{size: number, digest: string}} Binary A link, or a file that is not text. */
/** @typedef {Map<string, string | Binary>} Files By name. */

/** @type {Map<string, Binary>} One object for each content, so that === compares these as it does text. */
const binaries = new Map();

/** @param {Release} release */
export function isUnderWay({ state }) {
  return ["queued", "building", "loading"].includes(state);
}

/** @param {Release} release It failed because its If-Match no longer held when its turn came. */
export function wasStale({ error = "" }) {
  return /^the function "[^"]*" has been changed, created or deleted since you read it/.test(error);
}

/**
 * The number of a release that never took calls may be used again.
 * @param {Release} a
 * @param {Release} b
 */
export function isSameRelease(a, b) {
  return a.number === b.number && a.created_at === b.created_at;
}

/**
 * @param {string} name
 * @param {AbortSignal} [signal]
 * @returns {Promise<Release[]>} Newest first.
 */
export async function readReleases(name, signal) {
  return (await find(pathOf("functions", name, "releases"), { signal })) ?? [];
}

/**
 * @param {string} name
 * @param {number} release
 * @param {AbortSignal} [signal]
 * @returns {Promise<Files | null>} Null if the zip is too large to be listed.
 */
export async function readFiles(name, release, signal) {
  try {
    /** @type {{files: Record<string, string>, entries: {name: string, size: number, digest: string}[]}} */
    const { files, entries } = await request("GET", `${pathOf("functions", name, "files")}?release=${release}`, { signal });
    return new Map(entries.map(({ name, size, digest }) => {
      if (Object.hasOwn(files, name)) return /** @type {[string, string | Binary]} */ ([name, files[name]]);
      const binary = binaries.get(digest) ?? { size, digest };
      binaries.set(digest, binary);
      return [name, binary];
    }));
  } catch (error) {
    if (hasStatus(error, 413)) return null;
    throw error;
  }
}

/**
 * @param {string} name
 * @param {number} release
 * @returns {Promise<Blob>}
 */
export function readArchive(name, release) {
  return request("GET", `${pathOf("functions", name, "archive")}?release=${release}`, { blob: true });
}

/**
 * @param {Files | null} a
 * @param {Files | null} b
 */
export function sameFiles(a, b) {
  return a && b ? a.size === b.size && [...a].every(([name, content]) => b.get(name) === content) : a === b;
}
