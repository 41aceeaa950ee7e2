import { z } from "zod";
import type { Chat } from "../chat/chat.ts";
import { typedCommandOf } from "../chat/command.ts";
import type { McpServers } from "../chat/mcp-servers.ts";
import { notFound, Problem } from "../chat/problem.ts";
import type { Project, ProjectChanges } from "../chat/project.ts";
import type { TurnTerms } from "../chat/starter.ts";
import type { Reach, Token } from "../chat/token.ts";
import type { NewTurn } from "../chat/turn.ts";
import { readTriggerRow } from "../store/automation/triggers.ts";
import { anyReaches, readAbandonedHeads } from "../store/branches.ts";
import { readChat, readChatRow } from "../store/chats.ts";
import { readCursor } from "../store/page.ts";
import type { Database } from "../store/schema/tables.ts";
import { hasUploaded, isFileInProjects } from "../store/tokens.ts";
import { readTurnRow } from "../store/turns.ts";
import { requireArgumentsInside, withoutMentions } from "../text/quoting.ts";

/**
 * What one caller may see and do, for HTTP and MCP alike. Whatever is out of reach is refused as if it did not exist,
 * so that a refusal tells nothing.
 */
export class Access implements Reach {
  readonly readOnly: boolean;
  readonly projectIds: string[] | null;

  constructor(
    private readonly db: Database,
    reach: Reach,
    /** It is absent for the server's own token, and for an agent. */
    readonly holder?: { token: Token; revoked: AbortSignal },
    private readonly revoked = holder?.revoked,
  ) {
    this.readOnly = reach.readOnly;
    this.projectIds = reach.projectIds;
  }

  get isLimited(): boolean {
    return this.readOnly || this.projectIds !== null;
  }

  /** These terms apply to the turns that it sends. */
  get terms(): TurnTerms | undefined {
    if (!this.holder) return undefined;
    const { id, name } = this.holder.token;
    return { startedBy: { kind: "token", id, label: name }, untrusted: this.isLimited };
  }

  /** Ends a wait or a stream when the token is revoked, too. */
  whileValid(signal: AbortSignal): AbortSignal {
    return this.revoked ? AbortSignal.any([signal, this.revoked]) : signal;
  }

  /** Ends a wait or a stream when a device is signed out, too. */
  until(revoked: AbortSignal): Access {
    return new Access(this.db, this, this.holder, revoked);
  }

  sees(projectId: string): boolean {
    return this.projectIds?.includes(projectId) ?? true;
  }

  /** The settings of a project's MCP servers often hold keys. */
  shown(project: Project): Project {
    return this.isLimited ? { ...project, mcpServers: {} } : project;
  }

  requireProject(id: string): void {
    if (!this.sees(id)) throw notFound("project", id);
  }

  async requireChat(id: string): Promise<Chat> {
    const chat = await readChat(this.db, id);
    if (!this.sees(chat.projectId)) throw notFound("chat", id);
    return chat;
  }

  async requireTurn(id: string): Promise<void> {
    if (this.projectIds === null) return;
    const { chatId } = await readTurnRow(this.db, id);
    const chat = await readChatRow(this.db, chatId).catch(() => null);
    if (!chat || !this.sees(chat.projectId)) throw notFound("turn", id);
  }

  async requireTrigger(id: string): Promise<void> {
    if (!this.sees((await readTriggerRow(this.db, id)).projectId)) throw notFound("trigger", id);
  }

  async requireFile(hash: string): Promise<void> {
    if (this.projectIds === null || (await isFileInProjects(this.db, hash, this.projectIds))) return;
    if (this.holder && (await hasUploaded(this.db, this.holder.token.id, hash))) return;
    throw new Problem("not_found", "There is no such file in this token's projects.", "Check its hash, or upload it.");
  }

  /** Prepares a prompt that is kept and later sent in the owner's name, as a trigger's is. */
  wordsOf(text: string): string {
    if (!this.isLimited) return text;
    const typed = typedCommandOf(text);
    if (typed) requireArgumentsInside(typed.rest);
    return withoutMentions(text);
  }

  /** Refuses a message whose attachments are out of reach. Its words are checked by its `terms`. */
  async admit(message: NewTurn): Promise<NewTurn> {
    for (const { hash } of message.files ?? []) await this.requireFile(hash);
    return message;
  }

  /** A cursor of messages names an entry, which might be another chat's. */
  async requireCursor(chatId: string, cursor: string | undefined): Promise<void> {
    const entryId = this.projectIds && readCursor({ limit: 1, cursor }, z.string());
    if (!entryId) return;
    const heads = [(await readChatRow(this.db, chatId)).headId, ...(await readAbandonedHeads(this.db, chatId))];
    if (await anyReaches(this.db, heads, entryId)) return;
    throw new Problem("invalid", "The cursor is not one of this chat's.", "Pass the `next` of the page before.");
  }

  /** These commands run without approval, so no program may set them, whatever its token reaches. */
  requireNoCommands({ setupCommand, runCommands }: ProjectChanges): void {
    if (!this.holder || (setupCommand === undefined && runCommands === undefined)) return;
    const what = setupCommand === undefined ? "named commands" : "setup command";
    const remedy = "Set it in the project's settings, or with the server's own token.";
    throw new Problem("forbidden", `An API token cannot set a project's ${what}.`, remedy);
  }

  /** A chat's own servers start without approval too, and no page lists them. */
  requireNoServerCommands(servers: McpServers): void {
    if (!this.holder || Object.values(servers).every((server) => "url" in server)) return;
    const detail = "An API token cannot give a chat an MCP server that is a command.";
    throw new Problem("forbidden", detail, "Add it in the project's settings, or use the server's own token.");
  }

  /** Permissions are what keeps an agent inside its project, so a limited caller cannot choose them. */
  requireNoGrant(settings: { permissions?: unknown; worktree?: unknown }): void {
    if (this.isLimited && settings.worktree !== undefined)
      throw new Problem(
        "forbidden",
        "A limited token cannot choose a worktree.",
        "Leave it out, to follow the project.",
      );
    if (!this.isLimited || settings.permissions === undefined) return;
    throw new Problem("forbidden", "A limited token cannot set permissions.", "Leave them out, to follow the project.");
  }
}
