import { z } from "zod";
import { digest, sha256 } from "../../base/digest.ts";
import { sortKeys } from "../../base/sort-keys.ts";
import { Problem } from "../../chat/problem.ts";

const Text = z.object({ type: z.literal("text"), text: z.string() });
const Thought = z.object({ type: z.literal("thinking"), text: z.string() });
const Bytes = z
  .custom<Uint8Array | string>(
    (data) => data instanceof Uint8Array || (typeof data === "string" && !data.slice(0, 16).includes(":")),
    "Give the file's bytes or their base64, not a URL",
  )
  .meta({ type: "string", description: "Base64." });
const File = z.object({
  type: z.literal("file"),
  data: Bytes.transform((data) => (typeof data === "string" ? Buffer.from(data, "base64") : data)),
  name: z.string().optional(),
});
const Call = z.object({ type: z.literal("tool_call"), id: z.string(), name: z.string(), input: z.unknown() });

const orText = <Block extends z.ZodType>(block: Block) =>
  z.preprocess(
    (content) => (typeof content === "string" ? [{ type: "text", text: content }] : content),
    z.array(block).meta({ description: "A string stands for one text block." }),
  );

const Content = orText(z.discriminatedUnion("type", [Text, File]));
export type Content = z.infer<typeof Content>;
const Result = z.object({
  type: z.literal("tool_result"),
  callId: z.string(),
  content: Content,
  isError: z.boolean().default(false),
});

export const Messages = z.array(
  z.discriminatedUnion("role", [
    z.object({ role: z.literal("user"), content: Content }),
    z.object({ role: z.literal("assistant"), content: orText(z.discriminatedUnion("type", [Text, Thought, Call])) }),
    z.object({ role: z.literal("tool"), content: z.array(Result) }),
  ]),
);
type Message = z.infer<typeof Messages>[number];
export type Block = Message["content"][number];

/** A message of a host's list. Its digest also covers all before it, so one comparison tells whether two lists agree. */
export interface Item {
  role: Message["role"];
  blocks: Block[];
  digest: string;
  /** The digest of the message before it. */
  parent: string | null;
}
export type List = readonly Item[];

/**
 * Hosts cut one reply, or one round of results, into messages as they please, so neighbours are joined. A message that
 * says nothing has no digest, and may come and go.
 */
export function readList(messages: readonly Message[]): List {
  const joined: Pick<Item, "role" | "blocks">[] = [];
  for (const { role, content } of messages) {
    if (role === "assistant" ? !saysAnything(content) : content.length === 0) continue;
    const last = joined.at(-1);
    if (last?.role === role && role !== "user") for (const block of content) last.blocks.push(block);
    else joined.push({ role, blocks: [...content] });
  }
  const list: Item[] = [];
  for (const { role, blocks } of joined) list.push(itemAfter(list.at(-1), role, blocks));
  requireAnswerable(list);
  return list;
}

export function itemAfter(previous: Item | undefined, role: Item["role"], blocks: Block[]): Item {
  const parent = previous?.digest ?? null;
  return { role, blocks, parent, digest: digest(parent, role, canonicalFormOf(blocks)) };
}

/**
 * Returns what is left without thinking, the cuts between pieces of text, the order of results and the order of keys.
 */
function canonicalFormOf(blocks: readonly Block[]): unknown[] {
  const results = blocks.filter((block) => block.type === "tool_result");
  return [
    wordsOf(blocks).trim(),
    blocks.flatMap((block) => (block.type === "file" ? sha256(block.data) : [])),
    callsOf(blocks).map(({ id, name, input }) => [id, name, sortKeys(input ?? {})]),
    results
      .sort((a, b) => (a.callId < b.callId ? -1 : Number(a.callId > b.callId)))
      .map(({ callId, isError, content }) => [callId, isError, canonicalFormOf(content)]),
  ];
}

export function wordsOf(blocks: readonly { type: string; text?: string }[]): string {
  return blocks.map(({ type, text }) => (type === "text" ? text : "")).join("");
}

export function callsOf(blocks: readonly Block[]): z.infer<typeof Call>[] {
  return blocks.filter((block) => block.type === "tool_call");
}

export function saysAnything(blocks: readonly Block[]): boolean {
  return blocks.some((block) => (block.type === "text" ? /\S/.test(block.text) : block.type !== "thinking"));
}

function requireAnswerable(list: List): void {
  const last = list.at(-1);
  const asked = list.slice(list.findLastIndex(({ role }) => role === "assistant") + 1);
  if (!last || !asked.some(({ blocks }) => saysAnything(blocks))) {
    throw new Problem("invalid", "The messages leave nothing to answer.", "End them with a prompt, or with results.");
  }
  if (last.role !== "tool") return;
  const answered = new Set(last.blocks.map((block) => block.type === "tool_result" && block.callId));
  const open = callsOf(list.at(-2)?.blocks ?? []).filter(({ id }) => !answered.has(id));
  if (open.length === 0) return;
  const detail = `These tool calls have no result: ${open.map(({ id, name }) => `${id} (${name})`).join(", ")}.`;
  throw new Problem("invalid", detail, "Give every call of the reply a result, if only an error.");
}
