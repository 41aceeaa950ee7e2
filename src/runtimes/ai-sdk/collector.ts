import { randomUUID } from "node:crypto";
import type { LanguageModelV3StreamPart, SharedV3ProviderMetadata } from "@ai-sdk/provider";
import { type Model, withoutDate } from "../../chat/model.ts";
import type { TokenCounts } from "../../chat/turn.ts";
import { type Failure, FailureError } from "../failure.ts";
import type { SessionEvent } from "../runtime.ts";
import { tokensFromTotal } from "../transcript.ts";
import { inTags, reasoningKey } from "./compatible/reasoning.ts";
import { jsonOf } from "./error-words.ts";
import { endingOfFinish, failureOfEnding, unstatedReason } from "./finish-reason.ts";
import type { Provider } from "./provider.ts";
import { type Piece, type TagPair, ThinkTags } from "./think-tags.ts";

/** `metadata` holds what only the provider can read: signatures, item ids and encrypted reasoning. */
type WrittenPart = { type: "text" | "thinking"; text: string; metadata?: SharedV3ProviderMetadata };
type CallPart = { type: "tool_call"; id: string; name: string; input: unknown; metadata?: SharedV3ProviderMetadata };
type Event<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;

/** With a failure, `parts` holds what had arrived before it. */
export interface Reply {
  parts: (WrittenPart | CallPart)[];
  tokens?: TokenCounts;
  /** This model answered for a router or an alias. */
  model?: string;
  /** The provider says that it charged this. */
  costUsd?: number;
  /** The reply ended at the model's output limit. */
  cutShort?: boolean;
  failure?: Failure;
}

/** Folds a stream's events into a reply. */
export class Collector {
  readonly reply: Reply = { parts: [] };
  private readonly open = new Map<string, { part: WrittenPart; block: string }>();
  private readonly tags: ThinkTags | undefined;
  private brokenCall: string | undefined;
  /** This names the last call if no arguments came for it. */
  private bareCall: string | undefined;

  constructor(
    private readonly provider: Provider,
    private readonly model: Model,
    private readonly emit: (event: SessionEvent) => void,
  ) {
    if (provider.kind === "openai-compatible") this.tags = new ThinkTags();
  }

  /** Throws when the event shows that the reply failed. */
  add(event: LanguageModelV3StreamPart): void {
    switch (event.type) {
      case "text-start":
      case "text-delta":
      case "text-end":
      case "reasoning-start":
      case "reasoning-delta":
      case "reasoning-end":
        this.addWritten(event);
        break;
      case "tool-input-start":
        this.emit({ type: "calling" });
        break;
      case "tool-call":
        this.addCall(event);
        break;
      case "response-metadata":
        this.noteModel(event.modelId);
        break;
      case "error":
        throw event.error;
      case "finish":
        this.finish(event);
    }
  }

  /** A name with a price is a model's own. A local server may answer with the path of a file. */
  private noteModel(name: string | undefined): void {
    const { provider, model } = this;
    const namesModels = provider.kind !== "openai-compatible" || provider.server === "openrouter";
    if (name && namesModels && !model.prices) this.reply.model = `${model.provider}/${withoutDate(name)}`;
  }

  private addWritten(event: Event<`${"text" | "reasoning"}-${string}`>): void {
    const kind = event.type.startsWith("text") ? "text" : "thinking";
    const delta = "delta" in event ? event.delta : "";
    const isEnd = event.type.endsWith("end");
    if (this.tags && kind === "text") {
      for (const piece of isEnd ? this.tags.flush() : this.tags.add(delta)) this.addPiece(piece, this.tags.pair);
      return;
    }
    // A compatible server's reply has one text and one thinking, however their chunks alternate.
    const key = this.tags ? "reasoning" : `${kind} ${event.id}`;
    this.tags?.noteThinking();
    addMetadata(this.write(key, kind, delta), event.providerMetadata);
    if (isEnd && !this.tags) this.open.delete(key);
  }

  private addPiece(piece: Piece, pair: TagPair): void {
    if (piece.kind === "text") this.write("text", "text", piece.text);
    else if (piece.kind === "thinking") {
      // A model that is told not to think writes the tags with only blank lines between them.
      const text = this.open.has("tagged") ? piece.text : piece.text.trimStart();
      if (text) this.write("tagged", "thinking", text).metadata = inTags(pair);
    } else {
      const shown = this.open.get("text");
      if (!shown) return;
      // A line break parts the thinking from the reply for a client that has printed it already.
      this.emit({ type: "delta", block: shown.block, kind: "text", text: "\n" });
      Object.assign(shown.part, { type: "thinking", metadata: inTags(pair) });
      this.open.delete("text");
    }
  }

  private write(key: string, kind: WrittenPart["type"], text: string): WrittenPart {
    const { part, block } = this.open.get(key) ?? { part: { type: kind, text: "" }, block: randomUUID() };
    if (!this.open.has(key)) this.reply.parts.push(part);
    this.open.set(key, { part, block });
    part.text += text;
    if (text) this.emit({ type: "delta", block, kind, text });
    return part;
  }

  private addCall({
    toolCallId: id,
    toolName: name,
    input: json,
    providerMetadata: metadata,
  }: Event<"tool-call">): void {
    this.bareCall = json.trim() ? undefined : name;
    const parsed = jsonOf(json.trim() || "{}");
    // Some servers encode the arguments twice.
    const input = typeof parsed === "string" ? jsonOf(parsed) : parsed;
    // A broken call is reported at the end, when a model's mistake can be told from a stream that was cut.
    if (input === undefined) this.brokenCall ??= name;
    else this.reply.parts.push({ type: "tool_call", id, name, input: input ?? {}, metadata });
  }

  private finish({ usage, finishReason, providerMetadata }: Event<"finish">): void {
    const { reply, provider, model } = this;
    const { inputTokens, outputTokens, raw } = usage;
    if (inputTokens.total) reply.tokens = tokensFromTotal({ ...inputTokens, output: outputTokens.total });
    // Only OpenRouter is known to mean dollars, so elsewhere a known price comes first.
    if (typeof raw?.costUsd === "number" && (provider.server === "openrouter" || !model.prices))
      reply.costUsd = raw.costUsd;
    this.keepReasoning(providerMetadata?.[reasoningKey]);

    const ending = endingOfFinish(finishReason, provider.kind !== "openai-compatible");
    reply.cutShort = ending === "output_limit";
    const failure =
      failureOfEnding(ending, finishReason.raw) ??
      this.failureOfCalls(finishReason.raw === unstatedReason) ??
      this.failureOfSilence(usage, finishReason.raw === unstatedReason);
    if (failure) throw new FailureError(failure);
  }

  /** Encrypted reasoning has no text, so it may need a part of its own. */
  private keepReasoning(form: SharedV3ProviderMetadata[string] | undefined): void {
    if (!form) return;
    const shown = this.open.get("reasoning")?.part;
    const part = shown ?? { type: "thinking", text: "" };
    if (!shown && this.reply.parts.length > 0) this.reply.parts.unshift(part);
    addMetadata(part, { [reasoningKey]: form });
  }

  private failureOfCalls(isUnstated: boolean): Failure | undefined {
    const { cutShort } = this.reply;
    const name = this.brokenCall ?? (cutShort ? this.bareCall : undefined);
    if (name === undefined) return undefined;
    if (isUnstated) return { kind: "connection", detail: `The reply broke off in its call to ${name}.` };
    const cause = cutShort ? "were cut off at the model's output limit" : "are not valid JSON";
    return { kind: "other", detail: `The arguments of its call to ${name} ${cause}.` };
  }

  /** Some servers answer a prompt that fills the window with nothing at all. */
  private failureOfSilence(usage: Event<"finish">["usage"], isUnstated: boolean): Failure | undefined {
    const { parts, cutShort } = this.reply;
    if (parts.some((part) => part.type === "tool_call" || (part.type === "text" && part.text))) return undefined;
    const isFull = (usage.inputTokens.total ?? 0) >= this.model.contextTokens;
    if (parts.length === 0 && (isFull || (cutShort && !usage.outputTokens.total)))
      return { kind: "too_long", detail: "The request left no room for a reply in the model's window." };
    return isUnstated ? { kind: "connection", detail: "The stream ended with no reply." } : undefined;
  }
}

function addMetadata(part: WrittenPart, added: SharedV3ProviderMetadata = {}): void {
  for (const [name, values] of Object.entries(added)) {
    part.metadata = { ...part.metadata, [name]: { ...part.metadata?.[name], ...values } };
  }
}
