import { once } from "node:events";
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { codeOf, messageOf } from "../chat/problem.ts";
import type { Keys } from "../text/keys.ts";
import { FailureError } from "./failure.ts";
import { agentFor } from "./proxy.ts";
import { blankRequest } from "./request-blanking.ts";
import type { Session } from "./runtime.ts";
import { throttle } from "./transcript.ts";

/** The agents' binaries reach a vendor's API through this. */
export interface Upstream {
  baseUrl: string;
  /** The vendor must not get these keys. */
  keys: Keys;
  /** The environment names the proxy and the trusted authorities. */
  env: Environment;
  /** This hears of each answer, and gets those that refuse a request, whose headers a binary may keep to itself. */
  onAnswer?(refusal: Refusal | undefined): void;
}

export interface Refusal {
  headers: IncomingHttpHeaders;
  /** This is the body's start, and grows until the binary has been sent it. */
  body: string;
}

/**
 * Stands between a binary and its vendor, on loopback, and blanks keys in each request. A binary sends a tool's output
 * straight on, and no hook of either sees all of it: a failed command's output and a mentioned file pass them by. The
 * relay adds no credential, and leads to one origin only.
 */
export async function openRelay({ baseUrl, keys, env, onAnswer }: Upstream): Promise<{ url: string; close(): void }> {
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl))
    throw new FailureError({
      kind: "other",
      detail: "Its base URL is no http or https address. Correct it, and start again.",
    });
  const target = new URL(baseUrl);
  const agent = agentFor(target, env);

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { body, headers } = await withoutKeys(await request.toArray(), endToEnd(request.headers), keys);
    if (response.destroyed) return;
    const options = { agent, method: request.method, path: request.url, headers: { ...headers, host: target.host } };
    const outgoing = (target.protocol === "https:" ? https : http).request(target, options);
    response.once("close", () => response.writableFinished || outgoing.destroy());
    outgoing.on("error", () => response.headersSent && response.destroy());
    const length = body.reduce((sum, chunk) => sum + chunk.length, 0);
    if (length > 0) outgoing.setHeader("content-length", length);
    for (const chunk of body) outgoing.write(chunk);
    const [answer] = (await once(outgoing.end(), "response")) as [IncomingMessage];
    onAnswer?.((answer.statusCode ?? 0) >= 400 ? refusalOf(answer) : undefined);
    response.writeHead(answer.statusCode ?? 502, endToEnd(answer.headers)).flushHeaders();
    // A stream that breaks must break for the binary too, after all that came before.
    answer.on("error", () => response.socket?.destroySoon()).pipe(response);
  }

  const server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    forward(request, response).catch((error) => {
      // The binaries know what to do about a connection that was reset. For the rest, the user needs the cause.
      if (response.headersSent || codeOf(error) === "ECONNRESET") return void response.destroy();
      const message = `${target.host} was not reached (${codeOf(error) ?? messageOf(error)}).`;
      response.writeHead(502, { "content-type": "application/json" });
      response.end(JSON.stringify({ type: "error", error: { type: "api_error", message } }));
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${target.pathname.replace(/\/$/, "")}${target.search}`,
    close() {
      server.close();
      server.closeAllConnections();
      agent.destroy();
    },
  };
}

/** Opens a session on a relay that ends with it. */
export async function openRelayed(upstream: Upstream, open: (url: string) => Promise<Session>): Promise<Session> {
  const relay = await openRelay(upstream);
  try {
    const session = await open(relay.url);
    const close = session.close.bind(session);
    return Object.assign(session, { close: () => close().finally(relay.close) });
  } catch (error) {
    relay.close();
    throw error;
  }
}

function refusalOf(answer: IncomingMessage): Refusal {
  const refusal = { headers: answer.headers, body: "" };
  answer.on("data", (chunk: Buffer) => {
    if (refusal.body.length < limits.refusalBytes) refusal.body += chunk.toString();
  });
  return refusal;
}

function endToEnd(headers: IncomingHttpHeaders): IncomingHttpHeaders {
  const { connection, "keep-alive": keepAlive, "transfer-encoding": framing, ...rest } = headers;
  return rest;
}

/** A body that holds no key goes on byte for byte. */
async function withoutKeys(
  body: Buffer[],
  headers: IncomingHttpHeaders,
  keys: Keys,
): Promise<{ body: Buffer[]; headers: IncomingHttpHeaders }> {
  const { "content-encoding": encoding, ...others } = headers;
  if (encoding && encoding !== "gzip") throw new Error(`a request in ${encoding} cannot be checked for keys`);
  const plain = encoding ? [await promisify(gunzip)(Buffer.concat(body))] : body;
  if (!(await mayHoldKey(plain, keys))) return { body, headers };
  const text = Buffer.concat(plain).toString();
  const blanked = blankRequest(text, keys);
  if (blanked === text) return { body, headers };
  return { body: [Buffer.from(blanked)], headers: others };
}

/** A request with images has tens of megabytes, so it is searched chunk by chunk. They overlap by the longest key. */
async function mayHoldKey(body: readonly Buffer[], keys: Keys): Promise<boolean> {
  const overlap = Math.max(1, ...keys.values.map((key) => Buffer.byteLength(key)));
  let searched: Buffer = Buffer.alloc(0);
  for (const chunk of body) {
    await throttle.pass();
    searched = Buffer.concat([searched.subarray(-overlap), chunk]);
    if (keys.find(searched.toString()).length > 0) return true;
  }
  return false;
}
