import type { IncomingMessage } from "node:http";
import { type Call, type Format, type Reading, Refusal } from "./format.ts";
import { isObject, parseOrKeep } from "./json.ts";
import { MAX_BODY_BYTES } from "./models.ts";

export interface Incoming extends Call {
  bytes: number;
  /** A local server has dropped part of the body. */
  isCut?: boolean;
}

export async function receive(request: IncomingMessage, url: URL): Promise<Incoming> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  // An oversized body is still read to its end: a client that is cut off while sending never sees the 413.
  for await (const chunk of request as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes <= MAX_BODY_BYTES) chunks.push(chunk);
  }
  const { headers } = request;
  const key = headers["x-api-key"] || headers["x-goog-api-key"] || headers.authorization?.replace(/^Bearer\s*/i, "");
  return {
    path: url.pathname,
    headers,
    apiKey: key?.toString() || url.searchParams.get("key") || undefined,
    body: bytes > MAX_BODY_BYTES ? undefined : parseOrKeep(Buffer.concat(chunks).toString()),
    bytes,
  };
}

export function readAs(format: Format, incoming: Incoming): Reading {
  if (incoming.bytes > MAX_BODY_BYTES) {
    throw new Refusal("Request exceeds the maximum allowed number of bytes.", { status: 413 });
  }
  if (!isObject(incoming.body)) throw new Refusal("The request body is not valid JSON: expected an object.");
  return format.read(incoming);
}

export function checkKey(format: Format, incoming: Incoming): void {
  if (format.requiresKey && !incoming.apiKey) throw new Refusal("x-api-key header is required", { status: 401 });
}
