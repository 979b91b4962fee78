// A function's settings, as its form holds them and as the API takes them.

/**
 * @typedef {object} Settings
 * @property {string} access
 * @property {string} route
 * @property {string[]} methods
 * @property {string} origins Like `headers`, a list as it was typed.
 * @property {string} headers
 * @property {boolean} credentials
 * @property {[name: string, value: string][]} env
 * @property {string[]} secrets
 * @property {string} memory
 * @property {number} timeout
 * @property {string} entrypoint
 */

/** @type {Readonly<Settings>} */
export const defaultSettings = {
  access: "private", route: "", methods: ["GET", "POST"], origins: "", headers: "", credentials: false, env: [], secrets: [], memory: "", timeout: 60, entrypoint: "",
};

/**
 * @param {import("./types.js").Description} fn
 * @returns {Settings}
 */
export function settingsOf({ access, route, methods, cors, env, secrets, memory, timeout, entrypoint }) {
  return {
    access, route, methods, memory, timeout, entrypoint, env: Object.entries(env ?? {}), secrets: secrets ?? [],
    origins: cors?.origins.join(", ") ?? "", headers: cors?.headers?.join(", ") ?? "", credentials: cors?.credentials ?? false,
  };
}

/** @param {string} text */
function listOf(text) {
  return text.split(/[\s,]+/).filter(Boolean);
}

/** @param {Settings["env"]} env */
function filledIn(env) {
  return env.filter(([name, value]) => name || value);
}

/**
 * The fields of a request. It throws for what they could not express.
 * @param {Settings} settings
 */
export function fieldsOf({ origins, headers, credentials, env, ...plain }) {
  if (plain.methods.length === 0) throw new Error("choose at least one method.");
  const names = filledIn(env).map(([name]) => name);
  if (names.includes("")) throw new Error("a variable has a value and no name.");
  const repeated = names.find((name, i) => names.indexOf(name) !== i);
  if (repeated) throw new Error(`there are two variables named ${repeated}.`);
  const cors = { origins: listOf(origins), headers: listOf(headers), credentials };
  return { ...plain, env: Object.fromEntries(filledIn(env)), cors: cors.origins.length > 0 ? cors : undefined };
}

/**
 * The settings that belong to a release, a line for each, to be compared.
 * @param {Pick<Settings, "entrypoint" | "timeout" | "memory" | "env" | "secrets">} settings
 */
export function releaseLines({ entrypoint, timeout, memory, env, secrets }) {
  return [
    `Entry point: ${entrypoint || "the default"}`, `Timeout: ${timeout} s`, `Memory: ${memory || "the default"}`,
    ...filledIn(env).map(([name, value]) => `Variable ${name}: ${JSON.stringify(value)}`).sort(),
    ...secrets.map((name) => `Secret ${name}`).sort(),
  ];
}

/** @param {Settings} settings Two that mean the same have the same text. */
export function settingsText(settings) {
  const { access, route, methods, origins, headers, credentials } = settings;
  const cors = [`CORS origins: ${listOf(origins).join(", ")}`, `CORS headers: ${listOf(headers).join(", ")}`, `CORS credentials: ${credentials ? "yes" : "no"}`];
  return [`Access: ${access}`, `Route: ${route}`, `Methods: ${methods.toSorted().join(", ")}`, ...(origins.trim() ? cors : []), ...releaseLines(settings), ""].join("\n");
}
