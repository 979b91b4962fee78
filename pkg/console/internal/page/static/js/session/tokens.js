// Trades a code or a refresh token for tokens. The console passes the request on to the issuer.

import { exchange } from "../lib/http.js";

const maxRenewalMargin = 60_000;
// A reply's Date is in whole seconds.
const datePrecision = 1000;

/**
 * @param {Pick<import("./store.js").Login, "id" | "stand" | "generation" | "refreshToken">} login
 * @param {{code: string, code_verifier: string, redirect_uri: string} | {refresh_token: string}} grant
 * @returns {Promise<{token: string, login: import("./store.js").Login}>}
 */
export async function redeem(login, grant) {
  const { reply, date } = await exchange("POST", "auth/token", {}, { body: { env: login.stand, ...grant } });
  // Both times are the servers', so a wrong clock in the browser does no harm.
  const lifetime = Date.parse(reply.expires_at) - date - datePrecision;
  const expiresAt = Date.now() + lifetime;
  return {
    token: reply.token,
    login: { ...login, refreshToken: reply.refresh_token ?? login.refreshToken, expiresAt, renewAt: expiresAt - Math.min(maxRenewalMargin, lifetime / 3) },
  };
}
