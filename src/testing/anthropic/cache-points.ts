import { isObject } from "../json.ts";
import { type CachePoint, FIVE_MINUTES, ONE_HOUR } from "../prompt-cache.ts";
import { promptBytes } from "../tokens.ts";
import { base64SourceOf } from "./image-rules.ts";
import {
  loadedToolsOf,
  type Mark,
  type MessagesRequest,
  type PlacedBlock,
  resultBlocksOf,
  systemBlocksOf,
  type Turn,
  unmarked,
  type WireBlock,
} from "./request.ts";

/** These are Haiku and Sonnet up to 4.5, and Opus up to 4.1. A `2` starts the date of a model with no minor version. */
const DROPS_EARLIER_THINKING = /claude-3|haiku-4|sonnet-4-[025]|opus-4-[012]/;

export function cachePointsOf(request: MessagesRequest, turns: Turn[], blocks: PlacedBlock[]): CachePoint[] {
  const tools = loadedToolsOf(request);
  const isWebSearch = (tool: { type?: string | null }): boolean => tool.type?.startsWith("web_search") === true;
  const toolPoint = ({ cache_control, ...tool }: (typeof tools)[number]): CachePoint => {
    const json = JSON.stringify(tool);
    return { identity: json, bytes: promptBytes(json), ttlMs: ttlOf(cache_control) };
  };
  const hasCitations = blocks.some(({ block }) => isObject(block.citations) && block.citations.enabled === true);
  const hasImages = blocks.some(({ block }) => block.type === "image");
  const { thinking, tool_choice, output_config } = request;

  const points = [
    ...tools.filter((tool) => !isWebSearch(tool)).map(toolPoint),
    // Web search is declared as a tool but changes the system prompt, so the other tools stay cached.
    ...tools.filter(isWebSearch).map(toolPoint),
    settingsPoint([hasCitations, request.speed]),
    ...systemBlocksOf(request).map((block) => blockPoint("system prompt", block)),
    settingsPoint([tool_choice, hasImages, thinking?.type, thinking?.budget_tokens, output_config?.effort]),
    ...withoutEarlierThinking(request, turns).flatMap(({ role, blocks }) =>
      blocks.map(({ block }, at) => blockPoint(role, block, blocks[at - 1]?.block)),
    ),
  ];
  const last = points.at(-1);
  if (last) last.ttlMs ??= ttlOf(request.cache_control);
  return points;
}

/** Older models are not shown the thinking before the last prompt, unless the request asks to keep it all. */
function withoutEarlierThinking({ model, context_management }: MessagesRequest, turns: Turn[]): Turn[] {
  const keepsAll = context_management?.edits?.some(({ keep }) => keep === "all");
  if (keepsAll || !DROPS_EARLIER_THINKING.test(model)) return turns;
  const lastPrompt = turns.findLastIndex(
    ({ role, blocks }) => role === "user" && blocks.some(({ block }) => block.type !== "tool_result"),
  );
  return turns.map((turn, at) =>
    at < lastPrompt ? { ...turn, blocks: turn.blocks.filter(({ block }) => block.type !== "thinking") } : turn,
  );
}

/** This point takes no room and no position, but a change in it loses everything after it. */
function settingsPoint(settings: unknown[]): CachePoint {
  return { identity: JSON.stringify(settings), bytes: 0, continuesRun: true };
}

function blockPoint(role: string, block: WireBlock, before?: WireBlock): CachePoint {
  const json = JSON.stringify(unmarked(block));
  const parts = [block, ...resultBlocksOf(block)];
  const media = parts.flatMap((part) => base64SourceOf(part)?.data ?? []);
  return {
    identity: role + json,
    bytes: promptBytes(json, media),
    ttlMs: ttlOf(parts.find((part) => part.cache_control)?.cache_control),
    continuesRun: block.type === before?.type && (block.type === "tool_use" || block.type === "tool_result"),
  };
}

function ttlOf(mark: Mark | null | undefined): number | undefined {
  if (!mark) return undefined;
  return mark.ttl === "1h" ? ONE_HOUR : FIVE_MINUTES;
}
