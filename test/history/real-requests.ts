import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { realTranscripts } from "./transcripts.ts";

/** A request to a paid API, as a real transcript recorded it. */
export interface RealRequest {
  /** This is the folder of the repository that published it. */
  source: string;
  vendor: "anthropic" | "bedrock" | "openai";
  model: string;
  /** The record that led to it was written then, just before it was sent. */
  at: number;
  tokens: number;
  readTokens: number;
  /** It left this much in the cache. */
  heldTokens: number;
  isForHour: boolean;
  isMidTurn: boolean;
  isSubagent: boolean;
  isSummarised: boolean;
  /** This is the request before it on its branch. */
  previous: RealRequest | null;
  /** These are the types of the blocks that it added, and of those in the reply that it got. */
  added: string[];
  reply: string[];
}

export function readRealRequests(): RealRequest[] {
  const names = readdirSync(realTranscripts, { recursive: true, encoding: "utf8" });
  // A resumed chat's file repeats earlier replies, so their ids are shared by all files.
  const byId = new Map<string, RealRequest>();
  const fromCodex: RealRequest[] = [];
  for (const name of names.filter((each) => each.endsWith(".jsonl")).sort()) {
    const records = readFileSync(join(realTranscripts, name), "utf8").split("\n").flatMap(parsed);
    const [source] = name.split("/");
    addClaudeRequests(byId, source, records);
    fromCodex.push(...codexRequestsOf(source, records));
  }
  return [...byId.values(), ...fromCodex];
}

function parsed(line: string) {
  try {
    return [JSON.parse(line)];
  } catch {
    return [];
  }
}

function typesOf(content): string[] {
  if (!Array.isArray(content)) return ["text"];
  const images = (block) => (Array.isArray(block.content) ? block.content.filter(({ type }) => type === "image") : []);
  return content.flatMap((block) => [block, ...images(block)].map(({ type }) => type));
}

function addClaudeRequests(byId: Map<string, RealRequest>, source: string, records): void {
  const byUuid = new Map(records.flatMap((record) => (record.uuid ? [[record.uuid, record]] : [])));
  const parentOf = (record) => byUuid.get(record.parentUuid ?? record.logicalParentUuid);
  const known = new Set(byId.keys());
  for (const record of records) {
    const { id, model, usage, content } = record.message ?? {};
    if (record.type !== "assistant" || !usage || !model?.startsWith("claude") || known.has(id)) continue;
    if (byId.has(id)) {
      byId.get(id).reply.push(...typesOf(content));
      continue;
    }
    const since = [];
    let parent = parentOf(record);
    for (; parent && !byId.has(parent.message?.id) && !since.includes(parent); parent = parentOf(parent))
      since.unshift(parent);
    const sent = since.filter(({ type }) => type === "user");
    const previous = byId.get(parent?.message?.id) ?? null;
    const readTokens = usage.cache_read_input_tokens ?? 0;
    const writtenTokens = usage.cache_creation_input_tokens ?? 0;
    byId.set(id, {
      source,
      vendor: id.startsWith("msg_bdrk") ? "bedrock" : "anthropic",
      model,
      at: Date.parse((sent.at(-1) ?? record).timestamp),
      tokens: usage.input_tokens + readTokens + writtenTokens,
      readTokens,
      heldTokens: readTokens + writtenTokens,
      isForHour: writtenTokens > 0 ? usage.cache_creation?.ephemeral_1h_input_tokens > 0 : !!previous?.isForHour,
      isMidTurn: sent.at(-1)?.message.content[0]?.type === "tool_result",
      isSubagent: !!record.isSidechain,
      isSummarised: since.some(({ subtype }) => subtype === "compact_boundary"),
      previous,
      added: sent.flatMap(({ message }) => typesOf(message.content)),
      reply: typesOf(content),
    });
  }
}

/** Codex notes a request's usage when it ends, and repeats the last one now and then. */
function codexRequestsOf(source: string, records): RealRequest[] {
  const requests: RealRequest[] = [];
  let model = "";
  let total = 0;
  for (const { type, payload, timestamp } of records) {
    if (type === "turn_context") model = payload.model;
    const info = payload?.type === "token_count" && payload.info;
    if (!info || info.total_token_usage.input_tokens === total) continue;
    total = info.total_token_usage.input_tokens;
    const { input_tokens: tokens, cached_input_tokens: readTokens } = info.last_token_usage;
    requests.push({
      source,
      vendor: "openai",
      model,
      at: Date.parse(timestamp),
      tokens,
      readTokens,
      heldTokens: tokens,
      isForHour: false,
      isMidTurn: false,
      isSubagent: false,
      isSummarised: false,
      added: [],
      reply: [],
      previous: requests.at(-1) ?? null,
    });
  }
  return requests;
}
