import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { type AddressInfo, connect } from "node:net";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import type { Environment } from "../chat/config.ts";
import { Keys } from "../text/keys.ts";
import { proxyFor } from "./proxy.ts";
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

test("a request goes on as it is, or with its keys blanked in all but signed thinking", async () => {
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
  const port = await startEcho();
  const proxy = createServer().on("connect", ({ url, headers }, socket) => {
    if (url !== "vendor.invalid:80" || headers["proxy-authorization"] !== `Basic ${btoa("me:p@ss")}`)
      return void socket.end("HTTP/1.1 407 No\r\n\r\n");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(connect(port, "127.0.0.1")).pipe(socket);
  });
  const address = `127.0.0.1:${await portOf(proxy)}`;
  const via = (HTTP_PROXY: string): Promise<string> => post("http://vendor.invalid", { body: key }, { HTTP_PROXY });
  expect(await via(`http://me:p%40ss@${address}`)).toBe("vendor.invalid/messages?beta=true [key]");
  expect(await via(address)).toContain("vendor.invalid was not reached (the proxy answered 407)");
});

test.each([
  ["", "proxy.invalid"],
  ["other.invalid, .vendor.invalid", undefined],
  ["dor.invalid", "proxy.invalid"],
  ["*", undefined],
])("with NO_PROXY=%j the proxy is %s", (NO_PROXY, host) => {
  expect(proxyFor(new URL("https://api.vendor.invalid"), { https_proxy: "proxy.invalid", NO_PROXY })?.host).toBe(host);
});
