import { digest } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import { Problem, parse } from "../../chat/problem.ts";
import { NewTerminal, type Terminal } from "../../chat/terminal.ts";
import type { TurnHook } from "../../engine/index.ts";
import { askWhoPays } from "../../providers/payers.ts";
import { type AgentProcesses, agentProcesses } from "../../runtimes/agent-processes.ts";
import type { TerminalSupport } from "../../runtimes/runtime.ts";
import { branchAt } from "../../store/branch-reader.ts";
import { announceChat, readChatRows, readLivingChat } from "../../store/chats.ts";
import { readMembers } from "../../store/cluster/nodes.ts";
import { readEntry } from "../../store/entries.ts";
import { readFile } from "../../store/files.ts";
import type { Lease } from "../../store/leases.ts";
import { deleteTerminal, insertTerminal, readTerminals, type TerminalSession } from "../../store/terminals.ts";
import { readTurnRow } from "../../store/turns.ts";
import { readChatContext, setupScopeOf } from "../../workspace/chat-context.ts";
import { requireFolder } from "../../workspace/folders.ts";
import { checkTrust } from "../../workspace/trust.ts";
import type { ProjectDeps } from "../deps.ts";
import { requireIdle } from "../deps.ts";
import { startOfProcess } from "./holder.ts";
import { joinTurns } from "./join.ts";

/** Hands chats to terminals. Such a chat's turns stay queued until what was said in the terminal has joined it. */
export class Terminals implements TurnHook {
  private readonly lent = new Map<string, TerminalSession>();
  private readonly closing = new Map<string, Promise<number>>();
  /** Only these are woken afterwards: a short-lived command must not start a queue that a server left. */
  private readonly heldBack = new Set<string>();
  private watch: NodeJS.Timeout | undefined;

  constructor(private readonly deps: ProjectDeps) {}

  holdsQueue(chatId: string): boolean {
    if (this.lent.has(chatId)) this.heldBack.add(chatId);
    return this.lent.has(chatId);
  }

  async open(chatId: string, input: NewTerminal): Promise<Terminal> {
    const { pid } = parse(NewTerminal, input);
    await readLivingChat(this.deps.store.db, chatId);
    const startedAt = await startOfProcess(pid);
    if (startedAt === null) {
      throw new Problem("invalid", `The server's machine has no process ${pid}.`, "Run this on that machine.");
    }
    await this.closeAbandoned();
    await requireIdle(this.deps, chatId);
    return this.deps.control.exclusive(chatId, "session_shutdown", (lease) => this.handOver(lease, { pid, startedAt }));
  }

  /** Ends what still runs on the copy, and gives the number of turns that joined the chat. */
  close(chatId: string): Promise<number> {
    const session = this.lent.get(chatId);
    if (!session) return this.closeRemoteSession(chatId).then(() => 0);
    const closing = this.closing.get(chatId) ?? this.takeBack(session).finally(() => this.closing.delete(chatId));
    this.closing.set(chatId, closing);
    return closing;
  }

  /** A terminal outlives a server. */
  async recover(): Promise<void> {
    const { store, coordinator, serverId } = this.deps;
    for (const session of await readTerminals(store.db))
      if (!coordinator.isShared || session.serverId === serverId) this.hold(session);
    await this.closeAbandoned();
  }

  async stop(): Promise<void> {
    clearInterval(this.watch);
    await Promise.allSettled(this.closing.values());
  }

  private async handOver(lease: Lease, holder: TerminalSession["holder"]): Promise<Terminal> {
    const { store, catalog, accounts } = this.deps;
    const { chatId } = lease;
    if (this.lent.has(chatId)) throw new Problem("conflict", "This chat is open in a terminal.", "Go on there.");
    const context = await readChatContext(store.db, chatId);
    const { chat, project, folder, chatServers, permissions } = context;
    await this.deps.control.beforeTerminal(context);
    requireFolder(folder);
    if (project.sandbox) {
      const remedy = `Go on with \`throughline send --chat ${chatId.slice(0, 8)}\`, or switch the project's sandbox off.`;
      throw new Problem("conflict", "A terminal would run this project's agent outside its sandbox.", remedy);
    }
    const { model, runtime } = catalog.resolve(this.modelFor(chat.model));
    const choice = await accounts.choose(chat, model);
    if (choice.kind === "blocked") {
      throw new Problem("conflict", "Every account is blocked.", "`throughline accounts` says until when.");
    }
    const account = accounts.find(choice.account.name);
    const { copy, location, args, env, tokens } = await this.supportOf(runtime.id).copy({
      ...setupScopeOf(this.deps, { project, folder, chatServers }, (await checkTrust(this.deps, context)).untrusted),
      account,
      instructions: project.instructions,
      settings: { model, permissions, allowRules: project.allowRules, denyRules: project.denyRules },
      history: branchAt(store.db, chat.headId),
      readFile: (hash) => readFile(store.db, hash),
    });
    // A resumed session keeps the instructions that it began with.
    const last = chat.headId && (await readTurnRow(store.db, (await readEntry(store.db, chat.headId)).turnId));
    const instructionsDigest = last ? (last.instructionsDigest ?? digest("")) : digest(project.instructions);
    const payer = (await askWhoPays(runtime.id, catalog.find(model.id), account))?.payer ?? undefined;
    const origin = { baseId: chat.headId, instructionsDigest, model: model.id, payer };
    const session = { chatId, runtime: runtime.id, copy, holder, serverId: this.deps.serverId, ...origin };
    await store.write(
      (transaction) => insertTerminal(transaction.db, session).then(() => announceChat(transaction, chatId)),
      { lease, durable: true },
    );
    this.hold(session);
    const tag = processesOf(session).newFamily().env as Terminal["env"];
    return {
      folder,
      location,
      args,
      tokens,
      env: { ...env, ...tag },
      keyVariable: account.apiKey ? account.source : null,
    };
  }

  private async takeBack(session: TerminalSession): Promise<number> {
    const { store, control, catalog } = this.deps;
    const { chatId, copy } = session;
    const support = this.supportOf(session.runtime);
    // Claude Code may have outlived the command that started it, and must not write after this read.
    await processesOf(session).endAll();
    const isErased = (await readChatRows(store.db, { id: chatId })).length === 0;
    const turns = isErased ? [] : await support.read(copy);
    await store.write(
      async (transaction) => {
        await joinTurns(transaction, catalog, session, turns);
        await deleteTerminal(transaction.db, chatId);
        if (!isErased) await announceChat(transaction, chatId);
      },
      { chatId, durable: true },
    );
    this.lent.delete(chatId);
    if (this.heldBack.delete(chatId) && !isErased) control.wake(chatId);
    if (this.lent.size === 0) clearInterval(this.watch);
    await support.forget(copy);
    return turns.length;
  }

  /**
   * Only the server that handed a chat to a terminal can read the copy. If it is gone, the chat goes on without what
   * was said there.
   */
  private async closeRemoteSession(chatId: string): Promise<void> {
    const { store, coordinator } = this.deps;
    const remote = coordinator.isShared && (await readTerminals(store.db)).find((session) => session.chatId === chatId);
    if (!remote) return;
    const owner = (await readMembers(store.db)).find(({ serverId }) => serverId === remote.serverId);
    if (owner) throw new Problem("conflict", `This chat is open in a terminal at ${owner.name}.`, "Leave it there.");
    await store.write(
      (transaction) => deleteTerminal(transaction.db, chatId).then(() => announceChat(transaction, chatId)),
      { chatId },
    );
  }

  private hold(session: TerminalSession): void {
    this.lent.set(session.chatId, session);
    clearInterval(this.watch);
    this.watch = setInterval(() => this.closeAbandoned(), limits.terminalCheckMs).unref();
  }

  private async closeAbandoned(): Promise<void> {
    for (const session of this.lent.values()) {
      const { chatId, holder } = session;
      if ((await startOfProcess(holder.pid)) === holder.startedAt || this.lent.get(chatId) !== session) continue;
      await this.close(chatId).catch((err) => this.deps.log.error({ err, chatId }, "could not take a chat back"));
    }
  }

  /** Returns the chat's own model, or else the default one, or else the first that a terminal can run. */
  private modelFor(own: string): string {
    const { catalog } = this.deps;
    const ids = [own, catalog.defaultModel(), ...catalog.usableModels().map(({ id }) => id)];
    const model = ids.find((id) => catalog.runtimeOf(id)?.terminal);
    if (model) return model;
    throw new Problem("conflict", "No Claude account is set up.", "Set ANTHROPIC_API_KEY, and try again.");
  }

  private supportOf(runtime: string): TerminalSupport {
    const support = this.deps.catalog.providers.get(runtime)?.runtime.terminal;
    if (!support) throw new Error(`The runtime ${runtime} has no terminal.`);
    return support;
  }
}

/** These are tagged apart from the server's own agents, which its next start ends. */
function processesOf({ copy }: TerminalSession): AgentProcesses {
  return agentProcesses(`terminal-${copy.sessionId}`, {});
}
