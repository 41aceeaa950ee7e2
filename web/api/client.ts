import { limits } from "../../src/chat/limits.ts";
import type { FileBlock } from "../../src/chat/message.ts";
import { accepted, createClient, unwrap } from "../../src/server/client.ts";
import { forgetUnsaved } from "../ui/unsaved.ts";
import { deviceKey } from "./device-key.ts";

export { unwrap };

export const api = createClient({ url: location.origin, fetch: fetchOnce });

function fetchAsDevice(url: RequestInfo | URL, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers);
  headers.set("device-key", deviceKey());
  return fetch(url, { ...init, headers });
}

/** This maps each unanswered request to its idempotency key. */
const openKeys = new Map<string, string>();

/** A request that is resent before its response arrives keeps its key, so the server carries it out once. */
async function fetchOnce(url: RequestInfo | URL, init: RequestInit = {}): Promise<Response> {
  const { method, body = "" } = init;
  const headers = new Headers(init.headers);
  if (method !== "POST" || typeof body !== "string" || headers.has("idempotency-key")) return fetchAsDevice(url, init);
  const request = `${url} ${body}`;
  const key = openKeys.get(request) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  openKeys.set(request, key);
  headers.set("idempotency-key", key);
  const response = await fetchAsDevice(url, { ...init, headers });
  // A proxy may give up on a request that the server goes on with.
  if (response.status < 500 && openKeys.get(request) === key) openKeys.delete(request);
  return response;
}

interface Page<Item> {
  items: Item[];
  next: string | null;
}

export async function allPages<Item>(
  fetchPage: (query: { limit: string; cursor?: string }) => Promise<Page<Item>>,
): Promise<Item[]> {
  const all: Item[] = [];
  let cursor: string | undefined;
  do {
    const { items, next } = await fetchPage({ limit: String(limits.pageItems), cursor });
    all.push(...items);
    cursor = next ?? undefined;
  } while (cursor);
  return all;
}

export function uploadFile(file: File): Promise<FileBlock> {
  return unwrap(api.files.$post({ query: { name: file.name } }, { init: { body: file } }));
}

export async function signIn(proof: { token: string } | { code: string }): Promise<void> {
  const headers = { "content-type": "application/json" };
  await accepted(fetchAsDevice("/sign-in", { method: "POST", headers, body: JSON.stringify(proof) }));
}

export async function signInMethods(): Promise<{ openId: boolean }> {
  return (await accepted(fetch("/sign-in/methods"))).json();
}

export async function signOut(): Promise<void> {
  await accepted(fetchAsDevice("/sign-out", { method: "POST" }));
  forgetUnsaved();
}
