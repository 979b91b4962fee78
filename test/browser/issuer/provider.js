// A real OpenID provider, with its own login and consent pages. It takes any name and password.

import { generateKeyPairSync, randomUUID } from "node:crypto";

import Provider from "oidc-provider";

export const clientID = "console";
/** In seconds. It is so short that every test sees renewals. */
const tokenLifetime = 4;

export class Issuer {
  /** While it is set, the token endpoint answers 503. */
  down = false;
  /** In milliseconds. */
  tokenLifetime = tokenLifetime * 1000;
  /** @type {{account: string, grant: string, isRenewal: boolean}[]} Each time that it has given tokens. */
  #issued = [];
  #provider;

  /**
   * @param {string} url
   * @param {string} redirectURI
   */
  constructor(url, redirectURI) {
    this.url = url;
    this.#provider = new Provider(url, {
      // A client without a secret must use PKCE. Its refresh tokens rotate, and one that is used twice ends its whole grant.
      clients: [{ client_id: clientID, token_endpoint_auth_method: "none", redirect_uris: [redirectURI], grant_types: ["authorization_code", "refresh_token"] }],
      // By default it gives one only after prompt=consent. Keycloak and others give one always.
      issueRefreshToken: () => true,
      claims: { email: ["email", "email_verified"] },
      conformIdTokenClaims: false,
      findAccount: (_, id) => ({ accountId: id, claims: () => ({ sub: id, email: `${id}@example.com`, email_verified: true }) }),
      ttl: { IdToken: tokenLifetime, AccessToken: tokenLifetime, RefreshToken: 600, Interaction: 600, Session: 600, Grant: 600 },
      jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
      cookies: { keys: [randomUUID()] },
    });
    this.#provider.use(async (context, next) => {
      if (!this.down || context.path !== "/token") return next();
      context.status = 503;
    });
    this.#provider.on("grant.success", ({ oidc: { params, entities } }) => {
      this.#issued.push({ account: entities.Account.accountId, grant: entities.Grant.jti, isRenewal: params.grant_type === "refresh_token" });
    });
    this.handler = this.#provider.callback();
  }

  /** @param {string} account */
  renewalsOf(account) {
    return this.#issued.filter((one) => one.account === account && one.isRenewal).length;
  }

  /** @param {string} account The refresh token of its last login is refused from now on. */
  async revoke(account) {
    const { grant } = this.#issued.findLast((one) => one.account === account);
    await this.#provider.Grant.adapter.destroy(grant);
  }
}
