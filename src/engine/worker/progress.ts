import type { NewEntry } from "../../chat/entry.ts";
import type { Draft, LiveEvent } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import { textOf } from "../../chat/message.ts";
import type { BillingReport } from "../../chat/payer.ts";
import { promptTokensOf } from "../../chat/pricing.ts";
import type { CacheMiss } from "../../chat/reasons.ts";
import type { Prompt, Usage } from "../../chat/turn.ts";
import { MainRequests } from "../../providers/cache-state.ts";
import type { SessionEvent } from "../../runtimes/runtime.ts";
import { saveDrafts } from "../../store/drafts.ts";
import type { Lease } from "../../store/leases.ts";
import type { Addition } from "../../store/log.ts";
import type { Transaction } from "../../store/transaction.ts";
import {
  billingColumns,
  type TurnChanges,
  type TurnRow,
  updateOpenTurn,
  updateTurnUsage,
  usageColumns,
  usageOf,
} from "../../store/turns.ts";
import type { EngineDeps } from "../deps.ts";
import type { HookedTurn } from "../hooks.ts";

type Event<Type> = Extract<SessionEvent, { type: Type }>;

/** What a running turn has produced so far. Text is published at once and saved in batches. */
export class Progress {
  drafts: Draft[] = [];
  /** The model's newest text, which is the reply of a turn that does not reach its end. */
  lastText = "";
  /** The present attempt has shown output or called a tool, so it must not be undone. */
  isCommitted = false;
  /** An earlier attempt's output is in the log, so the prompt must not be sent again. */
  goesOn: boolean;
  /** The present reply has shown text or begun a call. */
  isMidReply = false;
  /** Why the attempt that went on may have missed the cache, and the size of the last request before it. */
  resumed: { cause: CacheMiss; contextTokens: number } | null = null;
  readonly requests: MainRequests;
  /** When a summary was recorded, by the first request. */
  summarised: "before" | "after" | null = null;
  /** Who pays for its requests at present. */
  billing: BillingReport = {};
  /** These drafts are the present reply's. An earlier reply's may still be waiting for their records. */
  private readonly unfinished = new Set<string>();
  private readonly discarded = new Set<string>();
  private textBeforeReply = "";
  private sent: Pick<TurnRow, "deltaMessages" | "payloadBytes">;
  private readonly usage: Usage;
  private readonly startedAt = performance.now();
  private saving: NodeJS.Timeout | undefined;

  constructor(
    private readonly deps: EngineDeps,
    private readonly turn: TurnRow,
    private readonly lease: Lease,
  ) {
    this.usage = usageOf(turn);
    this.requests = new MainRequests(deps.catalog);
    this.goesOn = turn.firstTokenMs !== null;
    this.sent = { deltaMessages: turn.deltaMessages, payloadBytes: turn.payloadBytes };
  }

  get spending(): Pick<HookedTurn, "costUsd" | "planCostUsd" | "payer"> {
    return { costUsd: this.usage.estimatedCostUsd, planCostUsd: this.usage.planCostUsd, payer: this.billing.payer };
  }

  /** Begins the count of what an attempt has sent, with its prompt and what its session's start had to write. */
  noteSent(prompt: Prompt | null, written = { messages: 0, bytes: 0 }): void {
    const payloadBytes = Buffer.byteLength(prompt?.text ?? "") + written.bytes;
    this.sent = { deltaMessages: (prompt ? 1 : 0) + written.messages, payloadBytes };
    this.requests.noteStart();
  }

  /** A summary that a live agent has used commits the turn, since undoing the attempt would erase it. */
  noteSummary(commits: boolean): void {
    this.summarised ??= this.requests.first ? "after" : "before";
    this.isCommitted ||= commits;
  }

  forgetAttempt(): void {
    this.requests.first = null;
  }

  keepAttempt(): void {
    this.goesOn = true;
    this.isCommitted = false;
  }

  /** The next request is measured in place of the first, since it is the one that may pay for the history again. */
  expectMiss(cause: CacheMiss): void {
    this.requests.first = null;
    this.resumed = { cause, contextTokens: this.usage.contextTokens };
  }

  noteStep(): void {
    this.unfinished.clear();
    this.isMidReply = false;
    this.textBeforeReply = this.lastText;
  }

  /** Forgets the drafts of a reply that broke off, and gives their ids. */
  dropUnfinished(): string[] {
    const ids = this.drafts.flatMap(({ id }) => (this.unfinished.has(id) ? id : []));
    for (const id of ids) this.discarded.add(id);
    this.drafts = this.drafts.filter(({ id }) => !ids.includes(id));
    if (ids.length > 0) this.lastText = this.textBeforeReply;
    this.noteStep();
    return ids;
  }

  /** The turn's end has moved the drafts into the log. */
  forgetDrafts(): void {
    this.drafts = [];
    this.cancelSave();
  }

  addDelta({ block, kind, text }: Event<"delta">): void {
    const id = `${this.turn.id}:${block}`;
    // Text that might have begun a key is held back, and so can come after its reply was discarded.
    if (this.discarded.has(id)) return;
    this.unfinished.add(id);
    this.isMidReply = true;
    const draft = this.drafts.find((each) => each.id === id) ?? { id, kind, text: "" };
    if (draft.text === "") this.drafts.push(draft);
    const offset = draft.text.length;
    draft.text += text;
    if (kind === "text") this.lastText = draft.text;
    this.noteOutput();
    this.deps.store.publish(this.turn.chatId, {
      type: "delta",
      turnId: this.turn.id,
      draftId: id,
      kind,
      offset,
      text,
    });
    // The clients of other servers see only what is saved.
    if (offset === 0 && this.deps.coordinator.isShared) this.saveAtOnce();
    else this.saveSoon();
  }

  noteCall(): void {
    this.isMidReply = true;
    this.noteOutput();
  }

  noteOutput(): void {
    this.isCommitted = true;
    this.usage.firstTokenMs ??= Math.round(performance.now() - this.startedAt);
  }

  addUsage(report: Omit<Event<"usage">, "type">): void {
    const { usage } = this;
    const { model, tokens, main } = report;
    const [input, cost] = [promptTokensOf(tokens), this.deps.catalog.costOf(report)];
    if (input + tokens.outputTokens === 0 && !cost) return;
    const billedBefore = (usage.estimatedCostUsd ?? 0) - usage.planCostUsd;
    usage.inputTokens += tokens.inputTokens;
    usage.cacheReadTokens += tokens.cacheReadTokens;
    usage.cacheWriteTokens += tokens.cacheWriteTokens;
    usage.outputTokens += tokens.outputTokens;
    usage.estimatedCostUsd = cost !== null && usage.estimatedCostUsd !== null ? usage.estimatedCostUsd + cost : null;
    if (usage.estimatedCostUsd === null) usage.planCostUsd = 0;
    else if (this.billing.payer?.kind === "plan") usage.planCostUsd = usage.estimatedCostUsd - billedBefore;
    if (main) {
      usage.contextTokens = input;
      this.requests.add(model, tokens, report.startedAt);
    }
    this.saveSoon();
  }

  /** Saves whole messages in place of the drafts that streamed them. If that fails, the drafts stay. */
  async settle(entries: NewEntry[], save: (additions: Addition[]) => Promise<void>): Promise<void> {
    const { drafts, lastText } = this;
    try {
      await save(entries.map((entry) => this.takeDraftsOf(entry)));
    } catch (error) {
      Object.assign(this, { drafts, lastText });
      throw error;
    }
  }

  private takeDraftsOf(entry: NewEntry): Addition {
    const { message } = entry;
    if (!message) return entry;
    this.isCommitted = true;
    if (message.role === "summary") this.noteSummary(true);
    if (message.role !== "assistant" || entry.parentCallId !== undefined) return entry;
    this.noteOutput();
    const replacesDrafts = message.blocks.flatMap((block) => {
      const ofKind = this.drafts.filter((draft) => draft.kind === block.type);
      const isSame = ({ text }: Draft): boolean => "text" in block && text.trim() === block.text.trim();
      // What was streamed as text may have turned out to be thinking.
      const draft = ofKind.find(isSame) ?? ofKind[0] ?? this.drafts.find(isSame);
      this.drafts = this.drafts.filter((each) => each !== draft);
      return draft ? [draft.id] : [];
    });
    if (!this.drafts.some(({ kind }) => kind === "text")) this.lastText = textOf(message.blocks) || this.lastText;
    return { ...entry, replacesDrafts };
  }

  /** Returns the text so far, for a client that joins now. */
  replay(): LiveEvent[] {
    const turnId = this.turn.id;
    return this.drafts.map(({ id, kind, text }) => ({ type: "delta", turnId, draftId: id, kind, offset: 0, text }));
  }

  /** Returns what the turn's row must hold for a crash to report it truly. Drafts are saved apart. */
  columns(): TurnChanges {
    if (this.drafts.length === 0) this.cancelSave();
    return { ...usageColumns(this.usage), ...billingColumns(this.billing), ...this.requests.columns(), ...this.sent };
  }

  private cancelSave(): void {
    clearTimeout(this.saving);
    this.saving = undefined;
  }

  private saveAtOnce(): void {
    this.cancelSave();
    this.saveSoon(limits.firstDraftSaveMs);
  }

  /** Saves what is waiting to be saved. */
  async flush(): Promise<void> {
    if (this.saving === undefined) return;
    const { store, coordinator, log } = this.deps;
    const { id, chatId } = this.turn;
    const save = async ({ db }: Transaction): Promise<void> => {
      this.cancelSave();
      if (await updateOpenTurn(db, id, this.columns())) await saveDrafts(db, id, this.drafts);
      else await updateTurnUsage(db, id, this.usage);
    };
    await store
      .write(save, { lease: this.lease })
      .then(() => coordinator.signal("chat", chatId))
      .catch((err) => log.error({ err, turnId: id }, "could not save the streamed text"));
  }

  private saveSoon(pauseMs: number = limits.draftSaveMs): void {
    this.saving ??= setTimeout(() => this.flush(), pauseMs).unref();
  }
}
