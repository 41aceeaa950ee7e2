import { limits } from "../../src/chat/limits.ts";
import type { FileBlock } from "../../src/chat/message.ts";
import { accepted, createClient, unwrap } from "../../src/server/client.ts";
import { forgetAllUnsaved } from "../ui/unsaved.ts";

export { unwrap };

export const api = createClient({ url: location.origin });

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
  await accepted(fetch("/sign-in", { method: "POST", headers, body: JSON.stringify(proof) }));
}

export async function signInMethods(): Promise<{ openId: boolean }> {
  return (await accepted(fetch("/sign-in/methods"))).json();
}

export async function signOut(): Promise<void> {
  await accepted(fetch("/sign-out", { method: "POST" }));
  forgetAllUnsaved();
}
