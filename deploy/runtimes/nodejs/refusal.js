const { STATUS_CODES } = require("node:http");

/** An error whose status and message are meant for the caller. */
class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * Answers with the runtime's own words.
 * @param {import("node:http").ServerResponse} response
 * @param {number} status
 * @param {string} message
 */
function sendText(response, status, message) {
  const body = `${message}\n`;
  const headers = { "Content-Type": "text/plain; charset=utf-8", "Content-Length": Buffer.byteLength(body) };
  response.writeHead(status, STATUS_CODES[status], headers).end(body);
}

module.exports = { Refusal, sendText };
