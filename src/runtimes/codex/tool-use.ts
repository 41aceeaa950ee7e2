import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { firstTextOf } from "../../base/text.ts";
import type { NewEntry } from "../../chat/entry.ts";
import type { Task } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import { type ToolCallBlock, textOf } from "../../chat/message.ts";
import { OutputTail } from "../command-output.ts";
import {
  decideCall,
  reportToolStart,
  requestApproval,
  requirePermission,
  throwIfStopped,
  toolContextOf,
} from "../permissions/gate.ts";
import { refusePlaceholder } from "../permissions/placeholder-check.ts";
import { TodoStatus, todoWrite } from "../tools/catalog.ts";
import { read } from "../tools/read.ts";
import { defineTool } from "../tools/tool.ts";
import { answerCall, type ToolCaller } from "../tools/tool-call.ts";
import { noticeEntry } from "../transcript.ts";
import { type Action, actionOfCommand, actionsOfPatch, type Result, resultOf } from "./actions.ts";
import { inputOf, messageItem } from "./content.ts";
import type { BackgroundTerminal, Item, PatchItem, Request } from "./protocol.ts";
import type { Thread } from "./thread.ts";
import { promptedByRule } from "./user-setup.ts";

/**
 * Answers Codex when it asks to run a command, change files or call a tool of ours. Its newer models do all of that
 * from within a script, so each is also logged as a step under the model's own call, for people to read.
 */
export class ToolUse {
  private readonly patches = new Map<string, PatchItem>();
  /** These items were allowed and have not ended. */
  private readonly running = new Map<
    string,
    { calls: ToolCallBlock[]; output: OutputTail; parentCallId?: string; wasStopped?: boolean; ended?(): Promise<void> }
  >();
  /** Settles once the engine has dealt with the end of each call so far. Codex itself does not wait for that. */
  private reported: Promise<void> = Promise.resolve();

  constructor(private readonly thread: Thread) {}

  get tasks(): Task[] {
    const commands = [...this.running.values()].flatMap(({ calls }) => calls).filter(({ name }) => name === "Bash");
    return commands.map(({ id, input }) => ({ id, kind: "command", description: firstTextOf(input) }));
  }

  async stopTask(id: string): Promise<void> {
    const itemId = this.itemOf(id);
    const running = this.running.get(itemId);
    const { data } = await this.thread.request<{ data: BackgroundTerminal[] }>("thread/backgroundTerminals/list");
    const terminal = data.find((each) => each.itemId === itemId);
    if (!running || !terminal) return;
    running.wasStopped = true;
    await this.thread.request("thread/backgroundTerminals/terminate", { processId: terminal.processId });
  }

  outputOf(id: string): string | null {
    return this.running.get(this.itemOf(id))?.output.plain() ?? null;
  }

  noteOutput(itemId: string, text: string): void {
    this.running.get(itemId)?.output.add(text);
  }

  started(item: Item): void {
    if (item.type === "fileChange") this.patches.set(item.id, item);
  }

  /** Codex ends its commands after a stop, and reports them as failed. */
  noteStop(): void {
    for (const each of this.running.values()) each.wasStopped = true;
  }

  completed(item: Item): void {
    // The model does not wait for an answer to this question or warning. The user answers by steering.
    if (item.type === "agentMessage" && item.delivery === "async") this.thread.mirror.record(noticeEntry(item.text));
    const { calls = [], parentCallId, wasStopped, ended } = this.running.get(item.id) ?? {};
    if (ended) this.reported = this.reported.then(ended);
    this.running.delete(item.id);
    this.patches.delete(item.id);
    if (item.type !== "commandExecution" && item.type !== "fileChange") return;
    this.recordResults(calls, resultOf(item, wasStopped), parentCallId);
  }

  async answer({ method, params }: Request, caller: ToolCaller): Promise<object> {
    const { folder } = caller.start.bound;
    await this.reported;
    switch (method) {
      case "item/commandExecution/requestApproval": {
        const actions = async (): Promise<Action[]> => [
          await actionOfCommand(params.command, params.cwd, toolContextOf(caller)),
        ];
        return this.decide(params.itemId, actions, caller, params.reason?.includes(promptedByRule));
      }
      case "item/fileChange/requestApproval": {
        const patch = this.patches.get(params.itemId);
        if (!patch) return { decision: "decline" };
        return this.decide(patch.id, () => actionsOfPatch(patch.changes, folder), caller);
      }
      case "item/tool/call":
        return this.callServerTool(
          { type: "tool_call", id: params.callId, name: params.tool, input: params.arguments },
          caller,
        );
      default:
        throw new Error(`Throughline does not answer ${method}.`);
    }
  }

  private itemOf(taskId: string): string {
    return [...this.running].find(([, { calls }]) => calls.some(({ id }) => id === taskId))?.[0] ?? "";
  }

  private async decide(
    itemId: string,
    actionsOf: () => Promise<Action[]>,
    caller: ToolCaller,
    mustAsk = false,
  ): Promise<object> {
    const parentCallId = await this.parentCallOf(itemId);
    const calls: ToolCallBlock[] = [];
    let wasReported: boolean;
    try {
      const actions = await actionsOf();
      for (const { name, input } of actions)
        calls.push({ type: "tool_call", id: `${itemId}-${calls.length}`, name, input });
      for (const { name, input, access } of actions) {
        const call: ToolCallBlock = { type: "tool_call", id: parentCallId ?? itemId, name, input };
        if (mustAsk && decideCall(caller, call, access).kind !== "refuse") {
          await refusePlaceholder(caller.start, input, access);
          await requestApproval(caller, call, access, {
            rules: [],
            whyNoRule: "One of your Codex rules asks each time.",
          });
        } else await requirePermission(caller, call, access);
      }
      wasReported = await reportToolStart(
        caller,
        itemId,
        actions.map(({ access }) => access),
      );
      throwIfStopped(caller.signal);
    } catch (error) {
      if (calls.length > 0) this.recordStep({ message: { role: "assistant", blocks: calls } }, parentCallId);
      this.recordResults(calls, { text: messageOf(error), isError: true }, parentCallId);
      // The protocol has no place for a reason.
      if (!caller.signal.aborted) await this.thread.inject(messageItem("developer", messageOf(error)));
      return { decision: "decline" };
    }
    const ended = wasReported ? () => caller.start.engine.afterTool(itemId) : undefined;
    this.running.set(itemId, { calls, output: new OutputTail(limits.shownOutputChars), parentCallId, ended });
    this.recordStep({ message: { role: "assistant", blocks: calls } }, parentCallId);
    return { decision: "accept" };
  }

  private async callServerTool(call: ToolCallBlock, caller: ToolCaller): Promise<object> {
    const parentCallId = await this.parentCallOf(call.id);
    const answer = await this.thread.withClockStopped(() => answerCall(caller, call));
    if (parentCallId !== call.id) {
      this.recordStep({ message: { role: "assistant", blocks: [call] } }, parentCallId);
      this.recordStep(answer, parentCallId);
    }
    const [result] = answer.message?.blocks.filter((block) => block.type === "tool_result") ?? [];
    // A script hands this result straight to `image`, which would hide the error from the model.
    if (call.name === viewImage.name && result?.isError && !caller.signal.aborted)
      await this.thread.inject(messageItem("developer", textOf(result.content)));
    const inputs = await inputOf(result?.content ?? [], async () => answer.files?.[0] ?? new Uint8Array());
    const contentItems = inputs.map((input) =>
      input.type === "text" ? { type: "inputText", text: input.text } : { type: "inputImage", imageUrl: input.url },
    );
    return { success: !result?.isError, contentItems };
  }

  /**
   * Finds the model's call that led to an item, once it is in the log. A script may outlast its call, and then has
   * none.
   */
  private async parentCallOf(id: string): Promise<string | undefined> {
    const { mirror, reader } = this.thread;
    const find = (): string | undefined =>
      mirror.openCalls.has(id) ? id : [...mirror.openCalls].find(([, name]) => name === "exec" || name === "wait")?.[0];
    await reader.readUntil(() => find() !== undefined, limits.mirrorLagMs);
    return find();
  }

  private recordResults(calls: ToolCallBlock[], { text, isError }: Result, parentCallId: string | undefined): void {
    for (const { id: callId } of calls) {
      const result = { type: "tool_result" as const, callId, content: [{ type: "text" as const, text }], isError };
      this.recordStep({ message: { role: "tool", blocks: [result] } }, parentCallId);
    }
  }

  private recordStep(entry: NewEntry, parentCallId: string | undefined): void {
    if (parentCallId !== undefined) this.thread.mirror.record({ ...entry, parentCallId });
  }
}

/** This tool has the name and the argument of Codex's own, which Codex's models know. */
export const viewImage = defineTool({
  name: "view_image",
  description: "Shows an image file. In a script it gives a data URL: pass that to `image`.",
  input: z.object({ path: z.string().min(1) }),
  prepare: ({ path }, context) => read.prepare({ file_path: path }, context),
});

/** Codex's own is off by default, and does not say which script has called it. This has its name and arguments. */
export const updatePlan = defineTool({
  name: "update_plan",
  description: todoWrite.description,
  input: z.object({ plan: z.array(z.object({ step: z.string().min(1), status: TodoStatus })) }),
  prepare: ({ plan }, context) =>
    todoWrite.prepare({ todos: plan.map(({ step, status }) => ({ content: step, status })) }, context),
});
