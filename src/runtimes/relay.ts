import { once } from "node:events";
import http, { type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable, Writable } from "node:stream";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import type { Dispatcher } from "undici";
import { codeOf, messageOf } from "../base/errors.ts";
import type { Environment } from "../chat/config.ts";
import { limits } from "../chat/limits.ts";
import { networkProblem } from "../network/fetch.ts";
import type { Keys } from "../text/keys.ts";
import { FailureError } from "./failure.ts";
import { redactRequest } from "./request-redaction.ts";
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
  /** This hears of each request, as the vendor gets it. */
  onRequest?(request: RelayedRequest): void;
}

export interface RelayedRequest {
  url: string;
  headers: IncomingHttpHeaders;
  body: Buffer[];
}

export interface Refusal {
  headers: IncomingHttpHeaders;
  /** This is the body's start, and grows until the binary has been sent it. */
  body: string;
}

/**
 * Stands between a binary and its vendor, on loopback, and redacts keys in each request. A binary sends a tool's output
 * straight on, and no hook of either sees all of it: a failed command's output and a mentioned file pass them by. The
 * relay adds no credential, and leads to one origin only.
 */
export async function openRelay({
  baseUrl,
  keys,
  env,
  onAnswer,
  onRequest,
}: Upstream): Promise<{ url: string; close(): void }> {
  if (!/^https?:\/\//i.test(baseUrl) || !URL.canParse(baseUrl))
    throw new FailureError({
      kind: "other",
      detail: "Its base URL is no http or https address. Correct it, and start again.",
    });
  const target = new URL(baseUrl);
  const dispatcher = (await import("../network/dispatcher.ts")).dispatcherFor(env);

  async function forward(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { body, headers } = await withoutKeys(await request.toArray(), endToEnd(request.headers), keys);
    if (response.destroyed) return;
    const gone = new AbortController();
    response.once("close", () => response.writableFinished || gone.abort());
    const length = body.reduce((sum, chunk) => sum + chunk.length, 0);
    const { host, upgrade, expect, "content-length": given, ...rest } = headers;
    onRequest?.({ url: target.origin + (request.url ?? "/"), headers: rest, body });
    const options = {
      origin: target.origin,
      path: request.url ?? "/",
      method: request.method as Dispatcher.HttpMethod,
      headers: length > 0 ? { ...rest, "content-length": String(length) } : rest,
      body: length > 0 ? Readable.from(body) : null,
      signal: gone.signal,
      // The binaries have timeouts of their own.
      headersTimeout: 0,
      bodyTimeout: 0,
    };
    await dispatcher.stream(options, (answer) => {
      const refusal = answer.statusCode >= 400 ? { headers: answer.headers, body: "" } : undefined;
      onAnswer?.(refusal);
      response.writeHead(answer.statusCode, endToEnd(answer.headers)).flushHeaders();
      // The response itself would be destroyed on an error, with what it has not yet sent.
      return new Writable({
        write(chunk: Buffer, _, done) {
          if (refusal && refusal.body.length < limits.refusalBytes) refusal.body += chunk.toString();
          if (response.write(chunk)) done();
          else response.once("drain", done);
        },
      });
    });
    response.end();
  }

  const server = http.createServer({ requestTimeout: 0, keepAliveTimeout: 0 }, (request, response) => {
    forward(request, response).catch((error) => {
      // A stream that breaks must break for the binary too, after all that came before.
      if (response.headersSent) return void response.socket?.destroySoon();
      // The binaries know what to do about a connection that was reset. For the rest, the user needs the cause.
      if (/^(ECONNRESET|UND_ERR_SOCKET)$/.test(codeOf(error) ?? "")) return void response.destroy();
      const problem = networkProblem(error, env);
      const why = problem ? `. ${problem.message}` : ` (${codeOf(error) ?? messageOf(error)}).`;
      const message = `${target.host} was not reached${why}`;
      response.writeHead(502, { "content-type": "application/json", ...(problem && { "x-should-retry": "false" }) });
      response.end(JSON.stringify({ type: "error", error: { type: "api_error", message } }));
    });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${target.pathname.replace(/\/$/, "")}${target.search}`,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** Opens a session on a relay that ends with it. */
export async function openRelayed(upstream: Upstream, open: (url: string) => Promise<Session>): Promise<Session> {
  const relay = await openRelay(upstream);
  try {
    const session = await open(relay.url);
    const close = session.close.bind(session);
    const detach = session.detach?.bind(session);
    return Object.assign(session, {
      close: () => close().finally(relay.close),
      detach: detach && (() => detach().finally(relay.close)),
    });
  } catch (error) {
    relay.close();
    throw error;
  }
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
  const redacted = redactRequest(text, keys);
  if (redacted === text) return { body, headers };
  return { body: [Buffer.from(redacted)], headers: others };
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
