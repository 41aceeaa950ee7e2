import type { Entry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import type { Model } from "../../chat/model.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { definitionOf, toolDefinitions } from "../tools/catalog.ts";
import { brief } from "./briefing.ts";
import { offeredTools } from "./client-tools.ts";
import { promptOf } from "./prompt.ts";
import type { Request } from "./provider.ts";
import { nativeOf } from "./records.ts";
import { readerOf } from "./replay.ts";
import { type Reply, streamReply } from "./reply.ts";
import type { RunningTurn } from "./turn.ts";
import { estimateTokens, roomOf } from "./window.ts";

/** Gets the model's next reply, first making the history fit where it is too long or holds reasoning that is refused. */
export async function takeStep(turn: RunningTurn, model: Model): Promise<Reply> {
  const { provider, signal, emit } = turn;
  let summariesLeft: number = limits.summariesPerStep;
  let sizeBefore = Number.POSITIVE_INFINITY;

  async function summarise(size: number): Promise<boolean> {
    // When the last summary saved nothing, the bulk is in what must be kept.
    if (summariesLeft === 0 || size >= sizeBefore) return false;
    summariesLeft -= 1;
    sizeBefore = size;
    emit({ type: "responding" });
    return turn.start.host.summarise("oldest", signal);
  }

  for (;;) {
    signal.throwIfAborted();
    const request = await requestOf(turn, model);
    const size = estimateTokens(request);
    // The estimate errs on the high side, so with nothing to summarise the API has the last word.
    if (size > roomOf(model) && (await summarise(size))) continue;

    const { thinking } = turn.start;
    const reply = await streamReply({
      provider,
      model,
      thinking,
      request,
      signal,
      startIsTimed: !turn.responded(),
      emit,
    });
    if (reply.tokens) emit({ type: "usage", model: model.id, tokens: reply.tokens, main: true });
    else if (!reply.failure) emit({ type: "usage", model: model.id, tokens: guessTokens(size, reply), main: false });
    if (!reply.failure || reply.parts.length > 0) return reply;
    if (reply.failure.kind === "too_long" && (await summarise(size))) continue;
    if (!refusesOwnReasoning(reply, request)) return reply;
    turn.record({ native: nativeOf(provider.name, { type: "reasoning_dropped", reader: readerOf(provider, model) }) });
  }
}

/** Some servers report no usage, and no budget would ever be reached on them. A guess says nothing of the cache. */
function guessTokens(inputTokens: number, { parts }: Reply): TokenCounts {
  const said = parts.map((part) => (part.type === "tool_call" ? JSON.stringify(part.input) : part.text)).join("");
  const outputTokens = Math.ceil(Buffer.byteLength(said) / limits.bytesPerToken);
  return { inputTokens, cacheReadTokens: 0, cacheWriteTokens: 0, outputTokens };
}

async function requestOf(turn: RunningTurn, model: Model): Promise<Request> {
  const { provider } = turn;
  const { host, bound, instructions, clientTools } = turn.start;
  const tools = await turn.tools();
  let branch: Entry[] = await host.history();
  const { system, added } = await brief(branch, {
    runtime: provider.name,
    model: model.id,
    folder: bound.folder,
    instructions,
    planning: turn.settings().permissions === "plan",
    isBare: clientTools?.builtInTools === false,
  });
  if (added.length > 0) {
    turn.record(...added);
    branch = await host.history();
  }
  const prompt = await promptOf(branch, { provider, model, system, readFile: (hash) => host.readFile(hash) });
  return { prompt, tools: offeredTools([...toolDefinitions, ...tools.map(definitionOf)], clientTools) };
}

function refusesOwnReasoning({ failure }: Reply, { prompt }: Request): boolean {
  if (failure?.kind !== "rejected" || !/encrypted|signature|reasoning/i.test(failure.detail)) return false;
  return prompt.some(({ role, content }) => role === "assistant" && content.some((part) => part.providerOptions));
}
