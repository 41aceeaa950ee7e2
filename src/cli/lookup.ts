import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { Chat } from "../chat/chat.ts";
import type { ChatMessage } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import type { Project } from "../chat/project.ts";
import type { Turn } from "../chat/turn.ts";
import { type Client, unwrap } from "../server/client.ts";
import { warn } from "./output.ts";

/** Finds what the user named on the command line, where the start of an id is enough. */

type Paging = { limit: string; cursor?: string };

export async function allPages<Item>(
  read: (query: Paging) => Promise<{ items: Item[]; next: string | null }>,
  most = Number.POSITIVE_INFINITY,
): Promise<Item[]> {
  const all: Item[] = [];
  for (let cursor: string | undefined; ; ) {
    const { items, next } = await read({ limit: String(Math.min(limits.pageItems, most - all.length)), cursor });
    all.push(...items);
    if (next === null || all.length >= most) return all;
    cursor = next;
  }
}

/** Reads as many as `--limit` allows. It says so if there are more. */
export async function upToLimit<Item>(read: Parameters<typeof allPages<Item>>[0], limit: number): Promise<Item[]> {
  const items = await allPages(read, limit + 1);
  if (items.length > limit) warn(`There are more than these ${limit}. Raise --limit to see them.`);
  return items.slice(0, limit);
}

export function only<Item>(matches: Item[], what: string, name: string, listedBy: string): Item {
  const [match] = matches;
  const remedy = `\`throughline ${listedBy}\` lists them.`;
  if (!match || !name) throw new Problem("not_found", `There is no ${what} ${JSON.stringify(name)}.`, remedy);
  if (matches.length === 1) return match;
  throw new Problem("invalid", `${JSON.stringify(name)} fits more than one ${what}.`, `Give its whole id. ${remedy}`);
}

/** Finds an item by its name, or else by the start of its id. */
export function named<Item extends { id: string; name: string }>(
  items: Item[],
  what: string,
  name: string,
  listedBy: string,
): Item {
  const matches = items.filter((item) => item.name === name);
  return only(matches.length > 0 ? matches : items.filter(({ id }) => id.startsWith(name)), what, name, listedBy);
}

export async function findChat(api: Client, idPrefix: string): Promise<Chat> {
  const { items } = await unwrap(api.chats.$get({ query: { idPrefix, limit: "2" } }));
  return only(items, "chat", idPrefix, "chats");
}

export function listProjects(api: Client): Promise<Project[]> {
  return allPages((query) => unwrap(api.projects.$get({ query })));
}

/** Finds a project by its name, its folder or its id. */
export async function findProject(api: Client, name: string): Promise<Project> {
  const projects = await listProjects(api);
  const matches = projects.filter((project) => project.name === name || project.path === folderOf(name));
  return only(
    matches.length > 0 ? matches : projects.filter(({ id }) => id.startsWith(name)),
    "project",
    name,
    "projects",
  );
}

export function folderOf(path: string): string {
  try {
    return realpathSync.native(path);
  } catch {
    // The server says what is wrong with it.
    return resolve(path);
  }
}

/** Returns a chat's current branch, oldest first. A turn's number is its place in `turns`, from 1. */
export async function readBranch(
  api: Client,
  id: string,
): Promise<{ messages: ChatMessage[]; turns: Turn[]; lastEventId: number }> {
  const pages = await allPages(async (query) => {
    const page = await unwrap(api.chats[":id"].messages.$get({ param: { id }, query }));
    return { items: [page], next: page.next };
  });
  const lastEventId = pages[0]?.lastEventId ?? 0;
  pages.reverse();
  const turns = new Map(pages.flatMap((page) => page.turns).map((turn) => [turn.id, turn]));
  return { messages: pages.flatMap((page) => page.items as ChatMessage[]), turns: [...turns.values()], lastEventId };
}

/** Finds a turn by its number or its id. With no name, it finds the last. */
export async function findTurn(api: Client, chatId: string, name?: string): Promise<Turn> {
  const { turns } = await readBranch(api, chatId);
  const place = name === undefined ? turns.length : /^\d{1,6}$/.test(name) ? Number(name) : null;
  const matches = turns.filter(({ id }, index) => (place === null ? id.startsWith(name ?? "") : index + 1 === place));
  return only(matches, "turn", name ?? "to use", "explain <chat>");
}
