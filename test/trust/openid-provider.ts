import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

export const client = { clientId: "throughline", clientSecretEnv: "CLIENT_SECRET" };
export const clientSecret = "dummy-client-secret";

/** A certified OpenID provider on loopback. Whoever types a name is that user, with the address NAME@example.com. */
export async function startOpenIdProvider() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  // By name, so that a browser takes it for another site than 127.0.0.1.
  const issuer = `http://localhost:${server.address().port}`;
  return {
    issuer,
    register(serverUrl) {
      const provider = new Provider(issuer, configuration(`${serverUrl}/sign-in/openid/callback`));
      const answer = provider.callback();
      server.on("request", (request, response) =>
        request.url.startsWith("/interaction/") ? interact(provider, request, response) : answer(request, response),
      );
    },
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

function configuration(callback) {
  const key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  const lifetimes = ["AccessToken", "Grant", "IdToken", "Interaction", "Session"].map((name) => [name, 600]);
  return {
    clients: [{ client_id: client.clientId, client_secret: clientSecret, redirect_uris: [callback] }],
    jwks: { keys: [key] },
    cookies: { keys: ["dummy-cookie-key"] },
    claims: { email: ["email", "email_verified"] },
    features: { devInteractions: { enabled: false } },
    ttl: Object.fromEntries(lifetimes),
    findAccount: (_, sub) => ({
      accountId: sub,
      claims: () => ({ sub, email: `${sub}@example.com`, email_verified: sub !== "unverified" }),
    }),
  };
}

async function interact(provider, request, response) {
  if (request.method === "GET")
    return response.writeHead(200, { "content-type": "text/html" }).end('<form method="post"><input name="user">');
  const accountId = new URLSearchParams(await text(request)).get("user");
  const grant = new provider.Grant({ accountId, clientId: client.clientId });
  grant.addOIDCScope("openid email");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return provider.interactionFinished(request, response, result);
}
