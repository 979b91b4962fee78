// Lets the router and this pod prove themselves to each other.
const { createHmac, timingSafeEqual } = require("node:crypto");

class Credential {
  #key;
  #token;

  /**
   * @param {string} key
   * @param {string} token
   */
  constructor(key, token) {
    this.#key = key;
    this.#token = Buffer.from(token);
  }

  /** @param {string} challenge a header's value, whose characters are its bytes */
  proof(challenge) {
    return createHmac("sha256", this.#key).update(challenge, "latin1").digest("hex");
  }

  /** @param {string | undefined} token a header's value */
  admits(token = "") {
    const offered = Buffer.from(token, "latin1");
    return offered.length === this.#token.length && timingSafeEqual(offered, this.#token);
  }
}

module.exports = { Credential };
