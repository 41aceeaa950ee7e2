import {
  type ElicitationPropertySchema,
  methods,
  type PermissionOption,
  type ToolCall,
} from "@agentclientprotocol/sdk";
import { messageOf } from "../../base/errors.ts";
import type { Approval, ApprovalAnswer, ApprovalRequest } from "../../chat/approval.ts";
import { Problem } from "../../chat/problem.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { allowsExactCommand } from "../../wording/approval.ts";
import { warn } from "../output.ts";
import { brief } from "../wording.ts";
import type { Editor } from "./editor.ts";
import type { Transcript } from "./transcript.ts";

type Questions = Extract<ApprovalRequest, { kind: "question" }>["questions"];

interface Asking {
  toolCall: ToolCall;
  withdraw: AbortController;
  /** The editor's answer is on its way. It resolves with whether that came first. */
  hasWon?: Promise<boolean>;
}

/** Puts a chat's approvals to the editor, and takes back each that is answered elsewhere. */
export class Approvals {
  private readonly open = new Map<string, Asking>();

  constructor(
    private readonly editor: Editor,
    private readonly transcript: Transcript,
    private readonly api: () => Client,
  ) {}

  async update(approval: Approval): Promise<void> {
    const asking = this.open.get(approval.id);
    if (approval.status !== "pending") return asking && this.settle(approval, asking);
    if (asking) return;
    const started = { toolCall: await this.transcript.propose(approval), withdraw: new AbortController() };
    this.open.set(approval.id, started);
    // An editor that cannot ask leaves the approval to the other clients.
    this.relay(approval, started).catch((error) => started.withdraw.signal.aborted || warn(messageOf(error)));
  }

  close(): void {
    for (const { withdraw } of this.open.values()) withdraw.abort();
  }

  private async relay({ id, request }: Approval, asking: Asking): Promise<void> {
    const json = await this.ask(request, asking);
    if (!json || asking.withdraw.signal.aborted) return;
    asking.hasWon = unwrap(this.api().approvals[":id"].$post({ param: { id }, json })).then(
      () => true,
      async (error) => {
        if (!(error instanceof Problem && error.kind === "conflict"))
          await this.editor.notify(`Your answer was not taken. ${messageOf(error)}`);
        return false;
      },
    );
    await asking.hasWon;
  }

  private async settle({ id, request, answer }: Approval, { toolCall, withdraw, hasWon }: Asking): Promise<void> {
    this.open.delete(id);
    withdraw.abort();
    const isAllowed = answer !== null && answer.decision !== "deny";
    const status = !isAllowed ? "failed" : request.kind === "trust" ? "completed" : "in_progress";
    await this.editor.send({ sessionUpdate: "tool_call_update", toolCallId: toolCall.toolCallId, status });
    if (!answer || (await hasWon)) return;
    const word = !isAllowed ? "declined" : request.kind === "question" ? "answered" : "allowed";
    await this.editor.notify(`This was ${word} elsewhere: ${brief(toolCall.title)}`);
  }

  /** Returns null where the editor gave no answer. */
  private async ask(request: ApprovalRequest, asking: Asking): Promise<ApprovalAnswer | null> {
    if (request.kind === "question") {
      const hasForms = this.editor.capabilities.elicitation?.form;
      return hasForms ? this.askInForm(request.questions, asking) : this.askOneByOne(request.questions, asking);
    }
    const decision = await this.choose(asking, optionsFor(request));
    return decision === null ? null : { decision: decision as ApprovalAnswer["decision"] };
  }

  private async choose({ toolCall, withdraw }: Asking, options: PermissionOption[]): Promise<string | null> {
    const { client, sessionId } = this.editor;
    const { outcome } = await client.request(
      methods.client.session.requestPermission,
      { sessionId, toolCall, options },
      { cancellationSignal: withdraw.signal, stopWaitingOnCancel: true },
    );
    const chosen = outcome.outcome === "selected" ? outcome.optionId : null;
    return options.some(({ optionId }) => optionId === chosen) ? chosen : null;
  }

  /** Every editor can offer a choice of permissions, so each answer stands as one. */
  private async askOneByOne(questions: Questions, asking: Asking): Promise<ApprovalAnswer | null> {
    const answers: Record<string, string> = {};
    for (const { question, options } of questions) {
      const choices = options.map(({ label }, index) => option(String(index), label, "allow_once"));
      const toolCall = { ...asking.toolCall, title: question };
      const chosen = await this.choose({ ...asking, toolCall }, [...choices, option("deny", "Skip", "reject_once")]);
      if (chosen === null) return null;
      const label = options[Number(chosen)]?.label;
      if (label === undefined) return { decision: "deny" };
      answers[question] = label;
    }
    return { decision: "allow", answers };
  }

  private async askInForm(questions: Questions, { toolCall, withdraw }: Asking): Promise<ApprovalAnswer | null> {
    const { client, sessionId } = this.editor;
    const fields = questions.flatMap(({ question, multiSelect, options }, index) => {
      const choices = options.map(({ label, description }) => ({ const: label, title: label, description }));
      const choice: ElicitationPropertySchema = multiSelect
        ? { type: "array", title: question, items: { anyOf: choices } }
        : { type: "string", title: question, oneOf: choices };
      const own = [`own${index}`, { type: "string", title: choices.length > 0 ? "Or your own answer" : question }];
      return choices.length > 0 ? [[`choice${index}`, choice], own] : [own];
    });
    const response = await client.request(
      methods.client.elicitation.create,
      {
        mode: "form",
        sessionId,
        toolCallId: toolCall.toolCallId,
        message: toolCall.title,
        requestedSchema: { type: "object", properties: Object.fromEntries(fields) },
      },
      { cancellationSignal: withdraw.signal, stopWaitingOnCancel: true },
    );
    if (response.action !== "accept") return { decision: "deny" };
    const content = Object(response.content);
    const answerTo = (index: number): string =>
      [content[`choice${index}`], content[`own${index}`]].flat().filter(Boolean).join(", ");
    const answers = Object.fromEntries(questions.map(({ question }, index) => [question, answerTo(index)]));
    return { decision: "allow", answers };
  }
}

function option(optionId: string, name: string, kind: PermissionOption["kind"]): PermissionOption {
  return { optionId, name, kind };
}

function optionsFor(request: Exclude<ApprovalRequest, { kind: "question" }>): PermissionOption[] {
  if (request.kind === "trust")
    return [option("allow", "Trust it", "allow_always"), option("deny", "Go on without its setup", "reject_always")];
  if (request.kind === "plan")
    return [option("allow", "Go ahead", "allow_once"), option("deny", "Keep planning", "reject_once")];
  const covered = allowsExactCommand(request) ? "this exact command" : request.rules.join(", ");
  return [
    option("allow", "Allow", "allow_once"),
    ...(covered ? [option("always", `Always allow ${covered}`, "allow_always")] : []),
    option("deny", "Deny", "reject_once"),
  ];
}
