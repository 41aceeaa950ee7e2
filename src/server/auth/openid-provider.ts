import * as openId from "openid-client";
import { digest } from "../../base/digest.ts";
import type { SignInConfig } from "../../chat/config.ts";

export interface OpenIdOptions extends SignInConfig {
  clientSecret: string | undefined;
}

export interface OpenIdProvider {
  /** `secret` is for the browser to keep until it comes back. */
  begin(callbackUrl: string): Promise<{ url: string; secret: string }>;
  /** What the user goes by: `sub:ID`, and before it an email address if the provider has verified one. */
  finish(currentUrl: URL, secret: string): Promise<string[]>;
}

/** The authorization code flow, with PKCE, a state and a nonce. */
export async function discoverProvider({ issuer, clientId, clientSecret }: OpenIdOptions): Promise<OpenIdProvider> {
  // The configuration allows plain HTTP only on this machine.
  const execute = issuer.startsWith("http:") ? [openId.allowInsecureRequests] : [];
  const proof = clientSecret ? basicOrPost(clientSecret) : openId.None();
  const client = await openId.discovery(new URL(issuer), clientId, undefined, proof, { execute });
  return {
    async begin(callbackUrl) {
      const secret = openId.randomPKCECodeVerifier();
      const url = openId.buildAuthorizationUrl(client, {
        redirect_uri: callbackUrl,
        scope: "openid email",
        state: digest("state", secret),
        nonce: digest("nonce", secret),
        code_challenge: await openId.calculatePKCECodeChallenge(secret),
        code_challenge_method: "S256",
      });
      return { url: url.href, secret };
    },
    async finish(currentUrl, secret) {
      const tokens = await openId.authorizationCodeGrant(client, currentUrl, {
        pkceCodeVerifier: secret,
        expectedState: digest("state", secret),
        expectedNonce: digest("nonce", secret),
      });
      const claims = tokens.claims();
      if (!claims) return [];
      const canAsk = claims.email === undefined && client.serverMetadata().userinfo_endpoint;
      const { email, email_verified } = canAsk
        ? await openId.fetchUserInfo(client, tokens.access_token, claims.sub)
        : claims;
      const isAddress = typeof email === "string" && email_verified === true && !/^sub:/i.test(email);
      return [...(isAddress ? [email.toLowerCase()] : []), `sub:${claims.sub}`];
    },
  };
}

/** Basic is what a client is registered for by default, but some providers take the secret only in the body. */
function basicOrPost(secret: string): openId.ClientAuth {
  return (server, ...request) => {
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    return (takesBasic ? openId.ClientSecretBasic : openId.ClientSecretPost)(secret)(server, ...request);
  };
}
