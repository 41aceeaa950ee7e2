import * as openId from "openid-client";
import { digest } from "../../base/digest.ts";
import type { SignInConfig } from "../../chat/config.ts";

export interface OpenIdOptions extends SignInConfig {
  clientSecret: string | undefined;
  fetch: typeof fetch;
}

export interface OpenIdProvider {
  /** `secret` is for the browser to keep until it comes back. */
  begin(callbackUrl: string): Promise<{ url: string; secret: string }>;
  /** What the user goes by: `sub:ID`, and before it an email address if the provider has verified one. */
  finish(currentUrl: URL, secret: string): Promise<string[]>;
}

/** The authorization code flow, with PKCE, a state and a nonce. */
export async function discoverProvider(options: OpenIdOptions): Promise<OpenIdProvider> {
  const { issuer, clientId, clientSecret } = options;
  // The configuration allows plain HTTP only on this machine.
  const execute = issuer.startsWith("http:") ? [openId.allowInsecureRequests] : [];
  const proof = clientSecret ? basicOrPost(clientSecret) : openId.None();
  const settings = { execute, [openId.customFetch]: options.fetch as openId.CustomFetch };
  const discover = (auth: openId.ClientAuth): Promise<openId.Configuration> =>
    openId.discovery(new URL(issuer), clientId, undefined, auth, settings);
  const client = await discover(proof);
  const methods = client.serverMetadata().token_endpoint_auth_methods_supported ?? [];
  const takesBoth = methods.includes("client_secret_basic") && methods.includes("client_secret_post");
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
      const checks = {
        pkceCodeVerifier: secret,
        expectedState: digest("state", secret),
        expectedNonce: digest("nonce", secret),
      };
      const tokens = await openId.authorizationCodeGrant(client, currentUrl, checks).catch(async (error) => {
        if (!clientSecret || !takesBoth || !refusesClient(error)) throw error;
        // The metadata says what the provider can do, and not which method this client is registered for.
        return openId.authorizationCodeGrant(await discover(openId.ClientSecretPost(clientSecret)), currentUrl, checks);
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
  return (server, client, body, headers) => {
    if (!(server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true))
      return openId.ClientSecretPost(secret)(server, client, body, headers);
    // The library's Basic also escapes "-", "." and "_". Google's ids hold those, and Google does not decode them.
    headers.set("authorization", `Basic ${btoa([client.client_id, secret].map(encodeURIComponent).join(":"))}`);
  };
}

function refusesClient(error: unknown): boolean {
  if (error instanceof openId.WWWAuthenticateChallengeError) return true;
  return error instanceof openId.ResponseBodyError && (error.error === "invalid_client" || error.status === 401);
}
