// Reads the agent's specialize request.
const path = require("node:path");
const { Credential } = require("./credential");
const { Refusal } = require("./refusal");

/**
 * No message quotes the body, which holds secrets.
 * @param {Buffer} content
 * @param {string} [v1CodePath] set for version 1, whose request names no code and may be empty
 * @returns {import("./functions").LoadRequest}
 */
function readLoadRequest(content, v1CodePath) {
  const body = v1CodePath && content.length === 0 ? {} : parseObject(content);
  const extras = { credential: readCredential(body.credential), variables: readVariables(body.variables ?? {}) };
  if (v1CodePath) return { filepath: v1CodePath, entryPoint: "", ...extras };

  const entryPoint = body.functionName ?? "";
  if (!isText(body.filepath) || typeof entryPoint !== "string") {
    throw new Refusal(400, "a specialize request needs the string filepath, and functionName must be a string");
  }
  const filepath = path.resolve(body.filepath);
  const uid = body.FunctionMetadata?.uid;
  const shared = isText(uid) && path.basename(filepath).startsWith(uid);
  if (shared && Object.keys(extras.variables).length > 0) {
    throw new Refusal(400, "functions that share a pod cannot have variables");
  }
  return { filepath, entryPoint, sharedUid: shared ? uid : undefined, ...extras };
}

/**
 * @param {Buffer} content
 * @returns {Record<string, any>}
 */
function parseObject(content) {
  let body;
  try {
    body = JSON.parse(content.toString());
  } catch {
    // Refused below.
  }
  if (!isObject(body)) throw new Refusal(400, "a specialize request must be a JSON object");
  return body;
}

/** @param {{key?: unknown, token?: unknown} | null | undefined} credential */
function readCredential(credential) {
  if (credential === undefined || credential === null) return undefined;
  if (!isText(credential.key) || !isText(credential.token)) throw new Refusal(400, "a credential needs the strings key and token");
  return new Credential(credential.key, credential.token);
}

/** @param {Record<string, string>} variables */
function readVariables(variables) {
  const isValid = (/** @type {[string, unknown]} */ [name, value]) =>
    /^[-._a-zA-Z0-9]+$/.test(name) && typeof value === "string" && !value.includes("\0");
  if (!isObject(variables) || !Object.entries(variables).every(isValid)) {
    throw new Refusal(400, "variables must map names of letters, digits, '-', '.' and '_' to strings without NUL");
  }
  return variables;
}

/** @param {unknown} value */
function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * @param {unknown} value
 * @returns {value is string}
 */
function isText(value) {
  return typeof value === "string" && value !== "";
}

module.exports = { readLoadRequest };
