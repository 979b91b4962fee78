// Marks each line on stdout and stderr with the ID of the request that printed it.
// Strings here hold one byte in each character, so that output which is not UTF-8 passes unchanged.

// An unfinished line is ended at this length, which bounds what a call can hold back.
const MAX_PARTIAL_LINE = 1 << 20;

/**
 * Each stream's original write.
 * @type {Map<object, (bytes: string, callback?: (error?: Error | null) => void) => boolean>}
 */
const writers = new Map();

/** The output of one call. A line is held back until it is whole, so that it cannot mix with another call's. */
class Lines {
  #prefix;
  #requestId;
  /** @type {Map<object, string>} */
  #partial = new Map();

  /** @param {string} requestId empty for none */
  constructor(requestId) {
    const escape = (/** @type {string} */ byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase().padStart(2, "0")}`;
    this.#prefix = requestId && `[${requestId.replace(/[^A-Za-z0-9._:/+=@-]/g, escape)}] `;
    this.#requestId = requestId;
  }

  /**
   * Returns the lines that the bytes complete.
   * @param {object} stream
   * @param {string} bytes
   */
  add(stream, bytes) {
    const lines = bytes.split("\n");
    lines[0] = (this.#partial.get(stream) ?? "") + lines[0];
    const rest = /** @type {string} */ (lines.at(-1)).length > MAX_PARTIAL_LINE ? "" : lines.pop();
    if (rest) this.#partial.set(stream, rest);
    else this.#partial.delete(stream);
    return lines.map((line) => `${this.#tag(line)}\n`).join("");
  }

  /** Ends and prints the unfinished lines. */
  end() {
    for (const stream of this.#partial.keys()) writers.get(stream)?.(this.add(stream, "\n"));
  }

  /** @param {string} line */
  #tag(line) {
    if (!this.#prefix) return line;
    const object = parseObject(line);
    if (!object) return this.#prefix + line;
    if (Object.hasOwn(object, "requestId")) return line;
    const id = Buffer.from(JSON.stringify(Buffer.from(this.#requestId, "latin1").toString())).toString("latin1");
    const inside = line.indexOf("{") + 1;
    return line.slice(0, inside) + `"requestId":${id}` + (Object.keys(object).length > 0 ? "," : "") + line.slice(inside);
  }
}

/**
 * @param {string} line
 * @returns {object | undefined}
 */
function parseObject(line) {
  if (!/^\s*\{\s*["}]/.test(line)) return undefined;
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

/**
 * Passes all that is written to stdout and stderr through a filter.
 * Pino, which otherwise writes to the descriptor, uses a stream whose own write has been replaced.
 * @param {(stream: object, bytes: string) => string} filter
 */
function filterOutput(filter) {
  for (const stream of [process.stdout, process.stderr]) {
    const original = stream.write.bind(stream);
    /** @type {(bytes: string, callback?: (error?: Error | null) => void) => boolean} */
    const write = (bytes, callback) => original(bytes, "latin1", callback);
    writers.set(stream, write);
    stream.write = (/** @type {any} */ chunk, /** @type {any[]} */ ...options) => {
      const encoding = typeof options[0] === "string" ? /** @type {BufferEncoding} */ (options[0]) : "utf8";
      const callback = options.find((option) => typeof option === "function");
      const isAscii = typeof chunk === "string" && encoding === "utf8" && Buffer.byteLength(chunk) === chunk.length;
      return write(filter(stream, isAscii ? chunk : Buffer.from(chunk, encoding).toString("latin1")), callback);
    };
  }
}

module.exports = { Lines, filterOutput };
