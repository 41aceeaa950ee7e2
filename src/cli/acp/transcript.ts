import { isDeepStrictEqual } from "node:util";
import type {
  ContentBlock,
  PlanEntry,
  SessionUpdate,
  ToolCall,
  ToolCallContent,
  ToolCallUpdate,
} from "@agentclientprotocol/sdk";
import type { Approval } from "../../chat/approval.ts";
import type { ChatMessage } from "../../chat/entry.ts";
import type { Draft, LiveEvent } from "../../chat/event.ts";
import { type FileBlock, filesOf, type ToolCallBlock, type ToolResultBlock, textOf } from "../../chat/message.ts";
import { fenced } from "../../text/fenced.ts";
import { asOurOutput } from "../../wording/other-tools.ts";
import { type Todo, todosAfter } from "../../wording/todos.ts";
import { isWrapper, troubleOf, withoutMarkup } from "../../wording/tool-calls.ts";
import { describeError, describeRequest } from "../wording.ts";
import { describeToolCall, textContent } from "./tool-calls.ts";

interface Output {
  /** The folder in which the chat's agent works. */
  folder(): string;
  send(update: SessionUpdate): Promise<void>;
  contentOf(file: FileBlock): Promise<ContentBlock>;
}

/** A call that has no result yet. */
interface OpenCall {
  call: ToolCallBlock;
  turnId: string;
  parentCallId?: string;
  /** The id by which the editor knows it. A wrapper has none while its steps may stand for it. */
  shownAs?: string;
  /** Only a request for approval has told of it so far. */
  isProposed?: boolean;
  steps?: "fine" | "troubled";
}

const chunkTypes = { text: "agent_message_chunk", thinking: "agent_thought_chunk" } as const;

/** Turns a chat's messages and streamed text into an editor's updates, so that each thing is shown once. */
export class Transcript {
  private readonly drafts = new Map<string, Pick<Draft, "kind" | "text"> & { isReplaced?: boolean }>();
  private readonly calls = new Set<OpenCall>();
  private todos: Todo[] = [];

  constructor(private readonly output: Output) {}

  async delta({ draftId, kind, offset, text }: Extract<LiveEvent, { type: "delta" }>): Promise<void> {
    const draft = this.drafts.get(draftId) ?? { kind, text: "" };
    if (draft.isReplaced) return;
    // A stream that has reconnected begins each draft again.
    const added = text.slice(Math.max(0, draft.text.length - offset));
    this.drafts.set(draftId, { kind, text: draft.text + added });
    await this.chunk(kind, added, draftId);
  }

  async message(message: ChatMessage, replacesDrafts: string[] = []): Promise<void> {
    const { role, blocks, parentCallId, turnId } = message;
    if (!parentCallId) {
      if (role === "user") await this.prompt(message);
      if (role === "assistant") await this.reply(message, replacesDrafts);
      if (role === "summary") await this.note("The earlier conversation was summarised.");
      if (role === "clear") await this.note("The model's context was cleared. The chat keeps its history.");
      if (role === "notice") await this.note(textOf(blocks));
    }
    for (const block of blocks) {
      if (block.type === "tool_call") await this.begin({ call: block, turnId, parentCallId });
      if (block.type === "tool_result") await this.end(block);
    }
  }

  /** An editor cannot take back what it has shown, so it is told that this no longer counts. */
  async discard(draftIds: string[]): Promise<void> {
    if (draftIds.some((id) => this.drafts.has(id))) await this.note("The reply above broke off, and is discarded.");
  }

  /** Adds words of our own, as a paragraph. */
  note(text: string): Promise<void> {
    return this.chunk("text", `\n\n${text}\n\n`, crypto.randomUUID());
  }

  /** A turn that did not reach its end leaves no call running, but one that did may leave a subagent's. */
  async endTurn(turnId: string, isDone: boolean): Promise<void> {
    for (const id of this.drafts.keys()) if (id.startsWith(turnId)) this.drafts.delete(id);
    for (const open of this.calls) {
      if (open.turnId !== turnId || isDone) continue;
      this.calls.delete(open);
      if (open.shownAs) await this.update({ toolCallId: open.shownAs, status: "failed" });
    }
  }

  /** Shows what an approval is about, which the log may tell only later. Returns that tool call. */
  async propose({ id, turnId, request }: Approval): Promise<ToolCall> {
    const known = [...this.calls].find(({ call }) => call.id === request.callId);
    const isShown = known?.shownAs !== undefined && !known.isProposed;
    // Codex asks about each of its steps under the id of their wrapper.
    const toolCallId = isShown ? (known.shownAs ?? id) : known || request.kind === "trust" ? id : request.callId;
    const toolCall = { toolCallId, status: "pending" as const, ...this.describe(request) };
    if (!isShown && request.kind !== "trust") {
      const [name, input] = request.kind === "tool" ? [request.tool, request.input] : ["", null];
      const call: ToolCallBlock = { type: "tool_call", id: request.callId, name, input };
      this.calls.add({ call, turnId, shownAs: toolCallId, isProposed: true });
    }
    await (isShown ? this.update(toolCall) : this.output.send({ sessionUpdate: "tool_call", ...toolCall }));
    return toolCall;
  }

  private describe(request: Approval["request"]): Omit<ToolCall, "toolCallId"> {
    if (request.kind === "tool")
      return describeToolCall({ name: request.tool, input: request.input }, this.output.folder());
    if (request.kind === "plan")
      return { title: "Go ahead with this plan?", kind: "switch_mode", content: [textContent(request.plan)] };
    if (request.kind === "trust")
      return { title: "Trust this folder?", kind: "other", content: [textContent(fenced(describeRequest(request)))] };
    return { title: request.questions.map(({ question }) => question).join(" "), kind: "other" };
  }

  private async prompt({ id: messageId, blocks }: ChatMessage): Promise<void> {
    const send = (content: ContentBlock): Promise<void> =>
      this.output.send({ sessionUpdate: "user_message_chunk", content, messageId });
    await send({ type: "text", text: textOf(blocks) });
    for (const file of filesOf(blocks)) if (!file.mentioned) await send(await this.output.contentOf(file));
  }

  private async reply({ id, blocks }: ChatMessage, replacesDrafts: string[]): Promise<void> {
    for (const kind of ["thinking", "text"] as const) {
      const texts = blocks.flatMap((block) => (block.type === kind ? block.text : []));
      const draftIds = replacesDrafts.filter((each) => this.drafts.get(each)?.kind === kind);
      const streamed = draftIds.map((each) => this.drafts.get(each)?.text).join("");
      const whole = texts.join(streamed ? "" : "\n\n");
      if (whole.startsWith(streamed)) await this.chunk(kind, whole.slice(streamed.length), draftIds.at(-1) ?? id);
    }
    for (const draftId of replacesDrafts) this.drafts.set(draftId, { kind: "text", text: "", isReplaced: true });
  }

  private async chunk(kind: Draft["kind"], text: string, messageId: string): Promise<void> {
    if (text) await this.output.send({ sessionUpdate: chunkTypes[kind], content: { type: "text", text }, messageId });
  }

  private async begin(open: OpenCall): Promise<void> {
    const proposal = [...this.calls].find((each) => each.isProposed && isProposalOf(each.call, open));
    // A wrapper's result may be logged ahead of its step's, so a step counts from its start.
    for (const each of this.calls) if (each.call.id === open.parentCallId) each.steps ??= "fine";
    this.calls.add(open);
    if (proposal) {
      this.calls.delete(proposal);
      open.shownAs = proposal.shownAs;
    } else if (!isWrapper(open.call)) await this.show(open);
  }

  private async show(open: OpenCall): Promise<void> {
    open.shownAs = open.call.id;
    const view = describeToolCall(open.call, this.output.folder());
    await this.output.send({ sessionUpdate: "tool_call", toolCallId: open.shownAs, status: "in_progress", ...view });
  }

  private async end(result: ToolResultBlock): Promise<void> {
    const find = (id?: string): OpenCall | undefined =>
      [...this.calls].find(({ call, isProposed }) => call.id === id && !isProposed);
    const open = find(result.callId);
    if (!open) return;
    this.calls.delete(open);
    const { call, parentCallId } = open;
    const trouble = troubleOf({ call, result });
    const parent = find(parentCallId);
    if (parent && parent.steps !== "troubled") parent.steps = trouble ? "troubled" : "fine";
    if (!open.shownAs) {
      // A wrapper is shown beside its steps only if it alone tells of a failure.
      if (open.steps === "troubled" || (open.steps && !trouble)) return;
      await this.show(open);
    }
    const text = withoutMarkup(asOurOutput(call.name, textOf(result.content)));
    const content: ToolCallContent[] = text ? [textContent(fenced(result.isError ? describeError(text) : text))] : [];
    for (const file of filesOf(result.content))
      content.push({ type: "content", content: await this.output.contentOf(file) });
    // New content takes the place of the old, and a diff says more than the words that confirm it.
    const diffs = trouble ? [] : (describeToolCall(call, this.output.folder()).content ?? []);
    await this.update({
      toolCallId: open.shownAs ?? call.id,
      status: trouble ? "failed" : "completed",
      content: diffs.length > 0 ? diffs : content,
    });
    if (!parentCallId || (parent && isWrapper(parent.call))) await this.plan(todosAfter(this.todos, { call, result }));
  }

  private update(fields: ToolCallUpdate): Promise<void> {
    return this.output.send({ sessionUpdate: "tool_call_update", ...fields });
  }

  private async plan(todos: Todo[] | null): Promise<void> {
    if (!todos) return;
    this.todos = todos;
    const entries = todos.map(
      ({ text, status }): PlanEntry => ({
        content: text,
        priority: "medium",
        status: status === "in_progress" || status === "completed" ? status : "pending",
      }),
    );
    await this.output.send({ sessionUpdate: "plan", entries });
  }
}

/** A step of Codex has its wrapper as its parent, or else an id that begins with the one that was asked about. */
function isProposalOf(proposed: ToolCallBlock, { call, parentCallId }: OpenCall): boolean {
  if (call.id === proposed.id) return true;
  const isAlike = call.name === proposed.name && isDeepStrictEqual(call.input, proposed.input);
  return isAlike && (parentCallId ?? call.id).startsWith(proposed.id);
}
