import { expect, test } from "vitest";
import { discoverProvider } from "./openid-provider.ts";

const issuer = "https://id.invalid";
const [basic, post] = ["client_secret_basic", "client_secret_post"];
const clientId = "123-abc.apps.googleusercontent.com";

/** Signs in at a provider that lists `methods`, and gives the methods that were tried. */
async function signIn(methods: string[] | undefined, clientSecret: string, accepts: (sent: string) => boolean) {
  const tried: string[] = [];
  let nonce: string | null = null;
  const fetch: typeof globalThis.fetch = async (url, init) => {
    const endpoints = { authorization_endpoint: `${issuer}/auth`, token_endpoint: `${issuer}/token` };
    if (url !== endpoints.token_endpoint)
      return Response.json({ issuer, ...endpoints, token_endpoint_auth_methods_supported: methods });
    const header = new Headers(init?.headers).get("authorization");
    const inBody = new URLSearchParams(String(init?.body)).get("client_secret");
    tried.push(header ? basic : post);
    if (!accepts(header ? atob(header.slice("Basic ".length)) : `post ${inBody}`))
      return Response.json({ error: "invalid_client" }, { status: 401 });
    const iat = Math.floor(Date.now() / 1000);
    const parts = [{ alg: "RS256" }, { iss: issuer, aud: clientId, sub: "7", iat, exp: iat + 60, nonce }, "signature"];
    const id_token = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
    return Response.json({ access_token: "dummy", token_type: "bearer", id_token });
  };
  const provider = await discoverProvider({ issuer, clientId, clientSecret, allowedUsers: [], fetch });
  const { url, secret } = await provider.begin("https://chats.invalid/callback");
  const { searchParams } = new URL(url);
  nonce = searchParams.get("nonce");
  const back = new URL(`https://chats.invalid/callback?code=c&state=${searchParams.get("state")}`);
  expect(await provider.finish(back, secret)).toEqual(["sub:7"]);
  return tried;
}

test("a provider that does not decode Basic, as Google, finds its id and secret unchanged", async () => {
  expect(await signIn([post, basic], "dummy-a_b", (sent) => sent === `${clientId}:dummy-a_b`)).toEqual([basic]);
});

test.each([[undefined], [[basic]], [[post, basic]]])(
  "a client registered for Basic keeps it, with %j",
  async (methods) => {
    const secret = "a+b c:d%é";
    const accepts = (sent: string) => new URLSearchParams(`s=${sent.split(":")[1]}`).get("s") === secret;
    expect(await signIn(methods, secret, accepts)).toEqual([basic]);
  },
);

test("the secret goes in the body where the provider or the client's registration wants it there", async () => {
  expect(await signIn([post], "dummy", (sent) => sent === "post dummy")).toEqual([post]);
  expect(await signIn([post, basic], "dummy", (sent) => sent === "post dummy")).toEqual([basic, post]);
  await expect(signIn([basic], "dummy", (sent) => sent === "post dummy")).rejects.toThrow();
});
