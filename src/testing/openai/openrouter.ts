import { Refusal } from "../format.ts";
import { type CachePoint, FIVE_MINUTES } from "../prompt-cache.ts";
import { digest, seal } from "../signatures.ts";
import { chunksOf, freshId } from "../streaming.ts";
import { promptBytes } from "../tokens.ts";
import type { ChatRequest } from "./chat-request.ts";

const MAX_MARKS = 4;
const CALL_PREFIX = "tool_routed_";

/** OpenRouter names a model after its vendor. */
export function isRouted(model: string): boolean {
  return /^(anthropic\/|google\/gemini)/.test(model);
}

export function routedCallId(): string {
  return freshId(CALL_PREFIX);
}

/** Claude caches only up to a `cache_control` mark on a content part. Other models cache unasked. */
export function markedCachePoints({ model, tools = [], messages }: ChatRequest): CachePoint[] | undefined {
  if (!model.startsWith("anthropic/")) return undefined;
  const point = (role: string, { cache_control, ...part }: Record<string, unknown>): CachePoint => {
    const json = JSON.stringify(part);
    const bytes = promptBytes(json, json.match(/(?<=;base64,)[^"]+/g) ?? []);
    return { identity: role + json, bytes, ttlMs: cache_control ? FIVE_MINUTES : undefined };
  };
  const points = messages.flatMap(({ role, content, cache_control, ...rest }) => {
    const parts = typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []);
    return [{ ...point(role, rest), continuesRun: parts.length > 0 }, ...parts.map((part) => point(role, part))];
  });
  return [...tools.map((tool) => point("tool", tool)), ...points];
}

/** Claude signs its thinking in a last fragment with no text. Gemini signs its first call, in an encrypted item. */
export function routedReasoning(
  model: string,
  thinking: string | undefined,
  callId: string | undefined,
): { whole: object; deltas: object[] } {
  const isClaude = model.startsWith("anthropic/");
  const head = { type: "reasoning.text", format: isClaude ? "anthropic-claude-v1" : "google-gemini-v1", index: 0 };
  const signed = isClaude && thinking ? { ...head, signature: signatureOf(model, thinking) } : undefined;
  const encrypted =
    !isClaude && callId ? [{ ...head, type: "reasoning.encrypted", id: callId, data: signatureOf(model, callId) }] : [];
  const written = thinking ? [{ ...head, text: thinking, ...signed }] : [];
  return {
    whole: { reasoning: thinking, reasoning_details: [...written, ...encrypted] },
    deltas: [
      ...(thinking ? chunksOf(thinking) : []).map((text) => ({
        reasoning: text,
        reasoning_details: [{ ...head, text }],
      })),
      ...(signed ? [signed] : encrypted).map((detail) => ({ reasoning_details: [detail] })),
    ],
  };
}

export function checkReasoning(request: ChatRequest): void {
  const { model, messages } = request;
  if (!isRouted(model)) return;
  const marks = markedCachePoints(request)?.filter(({ ttlMs }) => ttlMs).length ?? 0;
  if (marks > MAX_MARKS)
    throw upstream(`A maximum of ${MAX_MARKS} blocks with cache_control may be provided. Found ${marks}.`);

  const turnStart = messages.findLastIndex(({ role }) => role === "user");
  for (const [at, { reasoning_details: details = [], tool_calls: calls }] of messages.entries()) {
    if (model.startsWith("anthropic/")) {
      if (details.every(({ text, signature }) => signature === signatureOf(model, `${text}`))) continue;
      throw upstream(`messages.${at}.content.0: Invalid \`signature\` in \`thinking\` block`);
    }
    const id = calls?.[0]?.id;
    if (at > turnStart && id?.startsWith(CALL_PREFIX) && !details.some(({ data }) => data === signatureOf(model, id)))
      throw upstream("Function call is missing a thought_signature in functionCall parts.");
  }
}

function signatureOf(model: string, signed: string): string {
  return seal(model.startsWith("anthropic/") ? "anthropic" : "gemini", [model, digest(signed)]);
}

function upstream(message: string): Refusal {
  return new Refusal("Provider returned error", { metadata: { raw: JSON.stringify({ error: { message } }) } });
}
