import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import type { BranchReader, EntryOutline, NewEntry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import type { Model } from "../../chat/model.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { type ContextRead, readContext } from "../../continuity/branch.ts";
import { type ClientTools, runsTool } from "../client-tools.ts";
import { failureOf } from "../failure.ts";
import type { SessionEvent } from "../runtime.ts";
import { scopeOf } from "../setup/settings.ts";
import { definitionOf, toolDefinitions } from "../tools/catalog.ts";
import type { Tool } from "../tools/tool.ts";
import type { ToolCaller } from "../tools/tool-call.ts";
import { exceedsWindow, noTokens } from "../transcript.ts";
import type { Reply } from "./collector.ts";
import { promptOf } from "./prompt.ts";
import type { Provider, Request } from "./provider.ts";
import { nativeOf } from "./records.ts";
import { readerOf } from "./replay.ts";
import { streamReply } from "./reply.ts";
import { RequestFiles } from "./request-files.ts";
import { systemPromptOf } from "./system-prompt.ts";
import { estimateTokens, fitted, maxRequestTokens, withoutHistory } from "./window.ts";

export interface RunningTurn extends ToolCaller {
  provider: Provider;
  responded(): boolean;
  emit(event: SessionEvent): void;
  record(...entries: NewEntry[]): void;
  /** Records the prompts that have come since the last step. Returns false if there were none. */
  takeSteering(): boolean;
}

/** Gets the model's next reply, first making the history fit where it is too long or holds reasoning that is refused. */
export async function takeStep(turn: RunningTurn, chosen: Model): Promise<Reply> {
  const { provider, signal, emit } = turn;
  let summariesLeft: number = limits.summariesPerStep;
  let sizeBefore = Number.POSITIVE_INFINITY;

  async function summarise(size: number): Promise<boolean> {
    // When the last summary saved nothing, the bulk is in what must be kept.
    if (summariesLeft === 0 || size >= sizeBefore) return false;
    summariesLeft -= 1;
    sizeBefore = size;
    emit({ type: "responding" });
    const isDone = await turn.start.engine.summarise("oldest", signal);
    // A summary may use up a budget, which then bars the request that it made room for.
    if (isDone) emit({ type: "stepped" });
    return isDone;
  }

  for (;;) {
    signal.throwIfAborted();
    const tools = await turn.tools();
    const window = await provider.loadedWindow?.(chosen.name, signal).catch(failureOf);
    if (window && "kind" in window) return { parts: [], failure: window };
    const model = { ...chosen, contextTokens: window?.tokens ?? chosen.contextTokens };
    const history = await readHistory(turn, model);
    // Such a history is not worth writing out as a request only to measure it.
    const isFarTooLong = history.isCut || exceedsWindow(history.chars, model);
    if (isFarTooLong && (await summarise(history.chars / limits.bytesPerToken))) continue;
    const request = await requestFor(turn, model, history, tools);
    // No summary helps where the instructions and tools alone are too much.
    fitted(withoutHistory(request), model, window);
    const size = estimateTokens(request, window);
    // The estimate errs on the high side, so with nothing to summarise the API has the last word.
    if (size > maxRequestTokens(model) && (await summarise(size))) continue;

    const { thinking } = turn.start;
    const startedAt = Date.now();
    emit({ type: "requesting", isTimed: true });
    const reply = await streamReply({
      provider,
      model,
      thinking,
      request: fitted(request, model, window),
      signal,
      startIsTimed: !turn.responded(),
      emit,
    });
    const usage = { type: "usage", model: reply.model ?? model.id, costUsd: reply.costUsd } as const;
    if (reply.tokens) emit({ ...usage, tokens: reply.tokens, main: true, startedAt });
    else if (!reply.failure) emit({ ...usage, tokens: guessTokens(size, reply), main: false });
    if (!reply.failure || signal.aborted) return reply;
    if (await turn.start.engine.beforeRetry(reply.failure)) continue;
    // After a stop in the pause, what the reply had shown is discarded already.
    signal.throwIfAborted();
    // The window may also run out in mid-reply. A host has then been handed the text, and cannot give it back.
    const hasBegun = reply.parts.length > 0;
    if (reply.failure.kind === "too_long" && !(hasBegun && turn.start.clientTools)) {
      if (hasBegun) emit({ type: "discarded" });
      if (await summarise(size)) continue;
    }
    if (hasBegun || !refusesOwnReasoning(reply, request)) return reply;
    turn.record({ native: nativeOf(provider.name, { type: "reasoning_dropped", reader: readerOf(provider, model) }) });
  }
}

/** Some servers report no usage, and no budget would ever be reached on them. A guess says nothing of the cache. */
function guessTokens(inputTokens: number, { parts }: Reply): TokenCounts {
  const said = parts.map((part) => (part.type === "tool_call" ? JSON.stringify(part.input) : part.text)).join("");
  const outputTokens = Math.ceil(Buffer.byteLength(said) / limits.bytesPerToken);
  return { ...noTokens, inputTokens, outputTokens };
}

type History = ContextRead & { branch: BranchReader };

async function readHistory({ provider, start }: RunningTurn, { id, contextTokens }: Model): Promise<History> {
  const branch = await start.engine.history();
  const needsRecord = ({ runtime }: EntryOutline): boolean => runtime === provider.name;
  return { ...(await readContext(branch, { contextTokens, isTarget: (model) => model === id, needsRecord })), branch };
}

/** Gives the request that the history makes as it stands. */
export async function readRequest(turn: RunningTurn, model: Model): Promise<Request> {
  return requestFor(turn, model, await readHistory(turn, model), await turn.tools());
}

async function requestFor(
  turn: RunningTurn,
  model: Model,
  { branch, entries }: History,
  tools: Tool[],
): Promise<Request> {
  const { provider } = turn;
  const { engine, instructions, clientTools } = turn.start;
  const { system, added } = await systemPromptOf(branch, entries, {
    runtime: provider.name,
    model: model.id,
    scope: scopeOf(turn.start, turn.settings()),
    instructions,
    planning: turn.settings().permissions === "plan",
    isBare: clientTools?.builtInTools === false,
  });
  if (added.length > 0) turn.record(...added);
  const current = added.length > 0 ? (await readHistory(turn, model)).entries : entries;
  const files = new RequestFiles();
  const prompt = await promptOf(current, { provider, model, system, files, readFile: (hash) => engine.readFile(hash) });
  return { prompt, files, tools: offeredTools([...toolDefinitions, ...tools.map(definitionOf)], clientTools) };
}

function refusesOwnReasoning({ failure }: Reply, { prompt }: Request): boolean {
  if (failure?.kind !== "rejected" || !/encrypted|signature|reasoning/i.test(failure.detail)) return false;
  return prompt.some(({ role, content }) => role === "assistant" && content.some((part) => part.providerOptions));
}

/** Gives the host's tools, plus the built-in ones if the host wants them and their names are free. */
function offeredTools(
  own: LanguageModelV3FunctionTool[],
  clientTools: ClientTools | undefined,
): LanguageModelV3FunctionTool[] {
  if (!clientTools) return own;
  const kept = clientTools.builtInTools ? own.filter(({ name }) => !runsTool(clientTools, name)) : [];
  return [...kept, ...clientTools.tools.map((tool) => ({ type: "function" as const, ...tool }))];
}
