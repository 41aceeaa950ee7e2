import { setTimeout as delay } from "node:timers/promises";
import type { ContentBlock, StopReason } from "@agentclientprotocol/sdk";
import { messageOf } from "../../base/errors.ts";
import { SerialQueue } from "../../base/serial-queue.ts";
import type { Approval } from "../../chat/approval.ts";
import type { ChatChanges } from "../../chat/chat.ts";
import type { ChatEvent } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import type { McpServers } from "../../chat/mcp-servers.ts";
import type { FileBlock } from "../../chat/message.ts";
import { nullIfNotFound, Problem } from "../../chat/problem.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import { accepted, type Client, unwrap } from "../../server/client.ts";
import { isChatCommand } from "../../wording/command-receipt.ts";
import { describeRetry } from "../../wording/retry.ts";
import { eventsOf } from "../events.ts";
import { hint } from "../hints.ts";
import { readBranch } from "../lookup.ts";
import { localTime, warn } from "../output.ts";
import { Approvals } from "./approvals.ts";
import type { Editor } from "./editor.ts";
import { newTurnOf } from "./new-turn.ts";
import { OpenPrompts } from "./open-prompts.ts";
import type { PlannedChat } from "./planned-chat.ts";
import type { Server } from "./server.ts";
import { describeSettings, readSettings, type Settings, type ShownChat } from "./settings.ts";
import { Transcript } from "./transcript.ts";

/** A chat that is open in the editor. It follows the chat's events, whichever client has started a turn. */
export class Session {
  private readonly transcript: Transcript;
  private readonly approvals: Approvals;
  private readonly prompts = new OpenPrompts();
  /** The editor has shown these messages itself. */
  private readonly ownMessages = new Set<string>();
  /** Events and requests take turns, so that a send is known before its events, and a cancel finds its turn. */
  private readonly steps = new SerialQueue();
  private readonly closing = new AbortController();
  private readonly param: { id: string };
  private lastEventId: number;
  private shownWait: string | null = null;
  /** These are absent where the editor named none, which leaves the chat's as they are. */
  private mcpServers?: McpServers;
  /** This is present until the first prompt has made the chat. */
  planned?: PlannedChat;

  constructor(
    private readonly server: Server,
    private readonly editor: Editor,
    private api: Client,
    public settings: Settings,
    { mcpServers, planned }: { mcpServers?: McpServers; planned?: PlannedChat },
  ) {
    this.mcpServers = mcpServers;
    this.planned = planned;
    this.param = { id: settings.chat.id };
    this.lastEventId = settings.chat.lastEventId;
    this.transcript = new Transcript({
      folder: () => this.settings.folder,
      send: (update) => editor.send(update),
      contentOf: (file) => this.contentOf(file),
    });
    this.approvals = new Approvals(editor, this.transcript, () => this.api);
  }

  async replay(): Promise<void> {
    const { messages, turns, lastEventId } = await readBranch(this.api, this.param.id);
    const turnsById = new Map(turns.map((turn) => [turn.id, turn]));
    for (const [index, message] of messages.entries()) {
      await this.transcript.message(message);
      const turn = turnsById.get(message.turnId);
      if (turn && hasEnded(turn) && messages[index + 1]?.turnId !== turn.id) await this.showEnd(turn);
    }
    this.lastEventId = lastEventId;
    await this.showUsage(turns.findLast(({ usage }) => usage.contextTokens > 0));
  }

  start(): void {
    void (this.planned ? this.showCommands() : this.follow());
  }

  /** Runs until the session is closed. It never starts a server, since the user may have stopped that on purpose. */
  private async follow(): Promise<void> {
    const { signal } = this.closing;
    let lostAt: number | null = null;
    for (let api: Client | null = this.api; !signal.aborted; api = await this.server.find().catch(() => null)) {
      try {
        if (api) await this.listen(api, () => (lostAt = null));
      } catch (error) {
        if (signal.aborted) return;
        if (!(error instanceof Problem && error.kind === "unavailable")) return this.fail(error);
      }
      lostAt ??= Date.now();
      if (Date.now() - lostAt > limits.serverReturnMs) {
        lostAt = null;
        const remedy = "The prompt is stored. Load this chat again to see how far its turn got.";
        this.prompts.abandon(new Problem("unavailable", "The connection to the server was lost.", remedy));
      }
      await delay(limits.serverPollMs);
    }
  }

  get isClosed(): boolean {
    return this.closing.signal.aborted;
  }

  async prompt(blocks: ContentBlock[]): Promise<StopReason> {
    const { answer } = await this.steps.run(async () => {
      const { param } = this;
      const api = await this.connect();
      const json = await newTurnOf(api, blocks);
      if (this.planned) await this.createChat(this.planned, json.text);
      await this.bringMcpServers();
      const turn = await unwrap(api.chats[":id"].turns.$post({ param, json, header: {} }));
      if (isChatCommand(turn)) {
        await this.transcript.note(turn.reply ?? "");
        await this.showChat(await unwrap(api.chats[":id"].$get({ param })));
        return { answer: "end_turn" as const };
      }
      // The chat was loaded again meanwhile, so this session will never hear of the turn's end.
      if (this.isClosed) return { answer: "cancelled" as const };
      for (const { id } of turn.prompts) this.ownMessages.add(id);
      return { answer: this.prompts.add(turn) };
    });
    return answer;
  }

  /** A prompt that still waits is cancelled, and the turn that runs ahead of it is left alone. */
  cancel(): Promise<void> {
    return this.steps.run(async () => {
      if (this.planned) return;
      const { turns } = this.prompts;
      this.prompts.noteCancel();
      try {
        for (const { id, status } of turns.toReversed())
          if (status === "queued") await unwrap(this.api.turns[":id"].stop.$post({ param: { id } }));
        if (turns.length === 0 || turns.some(({ status }) => status !== "queued"))
          await unwrap(this.api.chats[":id"].hold.$post({ param: this.param }));
      } catch (error) {
        await this.editor.notify(`The turn could not be stopped. ${messageOf(error)}`);
        this.prompts.abandon();
      }
    });
  }

  change(json: ChatChanges): Promise<void> {
    return this.steps.run(async () => {
      await this.connect();
      await this.apply(json);
    });
  }

  /** Stops the turns that the editor waits for. Those of other clients go on. */
  async stopAndClose(): Promise<void> {
    if (await this.steps.run(async () => this.prompts.turns.length > 0)) await this.cancel();
    this.close();
  }

  close(): void {
    this.closing.abort();
    this.approvals.close();
    this.prompts.abandon();
  }

  private async connect(): Promise<Client> {
    this.api = await this.server.findOrStart();
    return this.api;
  }

  private async createChat(planned: PlannedChat, prompt: string): Promise<void> {
    const chat = await planned.create(this.api, prompt);
    this.planned = undefined;
    this.lastEventId = chat.lastEventId;
    void this.follow();
    // An option that the token may not set fails this one prompt, and the editor is shown what holds instead.
    await this.apply(planned.chosen).catch(async (error) => {
      await this.showChat(chat);
      throw error;
    });
  }

  private async apply(json: ChatChanges): Promise<void> {
    const { api, param, planned } = this;
    await this.showChat(await (planned?.choose(api, json) ?? unwrap(api.chats[":id"].$patch({ param, json }))));
  }

  private fail(error: unknown): void {
    warn(messageOf(error));
    const problem =
      error instanceof Problem ? error : new Problem("internal", messageOf(error), "Load the chat again.");
    this.prompts.abandon(problem);
    this.close();
  }

  private async listen(api: Client, onReached: () => void): Promise<void> {
    this.api = api;
    const pending = await unwrap(api.approvals.$get({ query: { chatId: this.param.id } }));
    onReached();
    void this.showCommands();
    await this.steps.run(async () => {
      // A new stream tells of background work only if there is some.
      this.prompts.noteBackground(false);
      for (const approval of pending.items) await this.approvals.update(approval as Approval);
    });
    // After a laptop's sleep, a connection to another machine is dead without a word.
    const until = { signal: this.closing.signal, silentMs: limits.silentStreamMs };
    for await (const event of eventsOf(api, this.param.id, this.lastEventId, until)) {
      await this.steps.run(() => this.show(event));
      if ("id" in event) this.lastEventId = event.id;
    }
  }

  private async show(event: ChatEvent): Promise<void> {
    if (this.isClosed) return;
    switch (event.type) {
      case "delta":
        return this.transcript.delta(event);
      case "message":
        this.prompts.noteMessage(event.message);
        if (!this.ownMessages.has(event.message.id)) await this.transcript.message(event.message, event.replacesDrafts);
        return;
      case "discarded":
        return this.transcript.discard(event.draftIds);
      case "approval":
        return this.approvals.update(event.approval);
      case "turn":
        return this.showTurn(event.turn);
      case "chat":
        if (event.id > this.settings.chat.lastEventId) await this.showChat(event.chat);
        return;
      case "background":
        return this.prompts.noteBackground(event.busy);
      case "rewound":
        return this.editor.notify("The chat's history was changed elsewhere. Load it again to see it as it is now.");
      case "erased":
        throw new Problem("gone", "This chat was erased.", "Start a new one.");
    }
  }

  private async showTurn(turn: Turn): Promise<void> {
    const wait = turn.retry?.at ?? turn.waitingUntil;
    if (wait && wait !== this.shownWait) {
      this.shownWait = wait;
      const forLimit = `Waiting for a limit to end, until ${localTime(wait)}.`;
      await this.editor.notify(turn.retry ? describeRetry(turn.retry, Date.now()) : forLimit);
    }
    if (this.prompts.has(turn.id) && turn.status === "queued") {
      if (turn.held === "stop") await this.editor.notify("The chat was stopped, and this prompt is held in its queue.");
      else if (turn.error) await this.editor.notify(hint(`${turn.error.detail} ${turn.error.remedy}`));
    }
    if (hasEnded(turn)) {
      await this.showEnd(turn);
      if (turn.budgetWarning && !turn.error) await this.editor.notify(turn.budgetWarning);
      // A server that is shutting down tells how the turn ended, but answers no more requests.
      await this.showUsage(turn).catch(() => {});
    }
    this.prompts.noteTurn(turn);
  }

  private async showEnd({ id, status, error }: Turn): Promise<void> {
    await this.transcript.endTurn(id, status === "done");
    const isInAnswer = this.prompts.has(id) && status !== "stopped";
    if (error && !isInAnswer) await this.transcript.note(hint(`${error.detail} ${error.remedy}`));
  }

  /** The cost is the whole chat's. It is left out where no turn has a price. */
  private async showUsage(turn: Turn | undefined): Promise<void> {
    if (!turn?.usage.contextTokens) return;
    const [{ total }, { items }] = await Promise.all([
      unwrap(this.api.stats.$get({ query: { chatId: this.param.id } })),
      unwrap(this.api.models.$get({ query: { id: turn.model } })),
    ]);
    const size = items[0]?.contextTokens;
    const cost = total.unpricedTurns < total.turns ? { amount: total.estimatedCostUsd, currency: "USD" } : null;
    if (size) await this.editor.send({ sessionUpdate: "usage_update", used: turn.usage.contextTokens, size, cost });
  }

  private async showChat(chat: ShownChat): Promise<void> {
    const before = this.settings;
    const differs = (field: keyof ShownChat): boolean => chat[field] !== before.chat[field];
    const isReconfigured = (["model", "thinking", "permissions", "projectId", "worktree"] as const).some(differs);
    this.settings = isReconfigured ? await readSettings(this.api, chat) : { ...before, chat };
    const { title, updatedAt } = chat;
    if (differs("title")) await this.editor.send({ sessionUpdate: "session_info_update", title, updatedAt });
    if (!isReconfigured) return;
    const { configOptions, modes } = describeSettings(this.settings);
    await this.editor.send({ sessionUpdate: "config_option_update", configOptions });
    if (this.settings.permissions !== before.permissions)
      await this.editor.send({ sessionUpdate: "current_mode_update", currentModeId: modes.currentModeId });
    if (differs("model") || differs("projectId")) void this.showCommands();
  }

  /** Nothing waits for this, because Claude starts a process to list its commands. */
  private async showCommands(): Promise<void> {
    try {
      const { projectId: id, model } = this.settings.chat;
      const { items } = await unwrap(
        this.planned
          ? this.api.projects[":id"]["slash-commands"].$get({ param: { id }, query: { model } })
          : this.api.chats[":id"].commands.$get({ param: this.param, query: {} }),
      );
      const availableCommands = items.map(({ name, description, argumentHint }) => ({
        name,
        description,
        input: argumentHint ? { hint: argumentHint } : null,
      }));
      if (!this.isClosed) await this.editor.send({ sessionUpdate: "available_commands_update", availableCommands });
    } catch (error) {
      warn(`The slash commands could not be listed. ${messageOf(error)}`);
    }
  }

  /** This waits for a prompt, so that only reading a chat in an editor changes neither its tools nor its cache. */
  private async bringMcpServers(): Promise<void> {
    const { param, mcpServers: json } = this;
    if (!json) return;
    await unwrap(this.api.chats[":id"]["mcp-servers"].$put({ param, json })).catch(async (error) => {
      if (!(error instanceof Problem && error.kind === "forbidden")) throw error;
      // An editor brings its servers to every chat, so a token that may not set them could otherwise never send.
      this.mcpServers = undefined;
      if (Object.keys(json).length > 0)
        await this.editor.notify(`The editor's MCP servers are left out. ${messageOf(error)}`);
    });
  }

  private async contentOf({ hash, mediaType: mimeType, name, withheld }: FileBlock): Promise<ContentBlock> {
    const route = this.api.files[":hash"];
    const param = { hash };
    const isShown = !withheld && mimeType.startsWith("image/");
    // An image that is no longer stored must not keep the whole chat from loading.
    const response = isShown && (await accepted(route.$get({ param })).catch(nullIfNotFound));
    if (!response)
      return { type: "resource_link", uri: route.$url({ param }).href, name: name ?? "attachment", mimeType };
    return { type: "image", mimeType, data: Buffer.from(await response.arrayBuffer()).toString("base64") };
  }
}
