import { once } from "node:events";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { startNetwork } from "../../test/harness/network.ts";
import type { Environment } from "../chat/config.ts";
import { Keys } from "../text/keys.ts";
import { openRelay } from "./relay.ts";

const key = "sk-q7xw93kfj2m8zp4vn6tb1hc5";

async function portOf(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

function startEcho(): Promise<number> {
  return portOf(
    createServer(async (request, response) =>
      response.end(`${request.headers.host}${request.url} ${await text(request)}`),
    ),
  );
}

async function post(baseUrl: string, init: RequestInit, env: Environment = {}): Promise<string> {
  const relay = await openRelay({ baseUrl, keys: new Keys([key]), env });
  onTestFinished(relay.close);
  return (await fetch(`${relay.url}/messages?beta=true`, { method: "POST", ...init })).text();
}

test("a request goes on as it is, or with its keys redacted in all but signed thinking", async () => {
  const host = `127.0.0.1:${await startEcho()}`;
  expect(await post(`http://${host}/v1/`, { body: '{ "a": 1.0 }' })).toBe(`${host}/v1/messages?beta=true { "a": 1.0 }`);
  const bodyWith = (said: string): string =>
    JSON.stringify([{ type: "thinking", thinking: key, signature: "s" }, said]);
  const zipped = { body: gzipSync(bodyWith(key)), headers: { "content-encoding": "gzip" } };
  expect(await post(`http://${host}`, zipped)).toBe(`${host}/messages?beta=true ${bodyWith("[key]")}`);
});

test("a key is found where it lies across two chunks of the body", async () => {
  const host = `127.0.0.1:${await startEcho()}`;
  const body = ReadableStream.from(key.match(/.{1,7}/g)?.map((piece) => Buffer.from(piece)) ?? []);
  expect(await post(`http://${host}`, { body, duplex: "half" })).toBe(`${host}/messages?beta=true [key]`);
});

test("it goes through the proxy that the environment names, and says why a host was not reached", async () => {
  const { env } = await startNetwork({ vendor: await startEcho() });
  const via = (more: Environment) => post("https://vendor.corp.invalid", { body: key }, { ...env, ...more });
  expect(await via({})).toBe("vendor.corp.invalid/messages?beta=true [key]");
  expect(await via({ HTTPS_PROXY: env.HTTPS_PROXY.replace("me:", "you:") })).toContain("The proxy answered 407");
  expect(await via({ NODE_EXTRA_CA_CERTS: "" })).toMatch(/vendor.corp.invalid was not reached.*NODE_EXTRA_CA_CERTS/);
});
