import { randomUUID } from "node:crypto";
import { chatIdOf } from "../../base/digest.ts";
import type { Chat, ChatChanges } from "../../chat/chat.ts";
import { typedCommandOf } from "../../chat/command.ts";
import { Problem } from "../../chat/problem.ts";
import type { Project } from "../../chat/project.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { requireUsable } from "../start-chat.ts";
import { placeOfFolder } from "./folders.ts";
import type { ShownChat } from "./settings.ts";

/** An editor opens a thread with each window, and may be killed at any time. So a chat is made only for a prompt. */
export class PlannedChat {
  /** These are the options that have been set meanwhile. */
  chosen: ChatChanges = {};
  private readonly idSeed = randomUUID();

  private constructor(
    private readonly project: Project,
    private readonly neighbour: Chat | undefined,
    private readonly defaultModel: string,
  ) {}

  static async in(api: Client, cwd: string): Promise<PlannedChat> {
    const { project, neighbour } = await placeOfFolder(api, cwd);
    return new PlannedChat(project, neighbour, project.model ?? (await unwrap(api.status.$get())).defaultModel);
  }

  get shown(): ShownChat {
    const { model = this.defaultModel, thinking = "default", permissions = null } = this.chosen;
    const place = { projectId: this.project.id, worktree: this.neighbour?.worktree ?? null };
    return { id: chatIdOf(this.idSeed), title: null, lastEventId: 0, model, thinking, permissions, ...place };
  }

  async choose(api: Client, changes: ChatChanges): Promise<ShownChat> {
    const { model: id } = changes;
    if (id !== undefined && !(id && (await unwrap(api.models.$get({ query: { id } }))).items.length > 0))
      throw new Problem("invalid", `There is no model ${JSON.stringify(id)}.`, "Choose one from the list.");
    this.chosen = { ...this.chosen, ...changes };
    return this.shown;
  }

  /** The chat works in the editor's folder, never in a new worktree, whose files the editor would not show. */
  async create(api: Client, prompt: string): Promise<Chat> {
    // A command may be the very one that chooses another model.
    if (!typedCommandOf(prompt)) await requireUsable(api, this.shown.model);
    const { idSeed, neighbour } = this;
    const param = { id: this.project.id };
    const { startInWorktree } = await unwrap(api.projects[":id"].$get({ param }));
    // A limited token may not choose, so the choice is made only where it changes something.
    const place = neighbour ? { beside: neighbour.id } : startInWorktree ? { worktree: false } : {};
    return unwrap(api.projects[":id"].chats.$post({ param, json: { idSeed, ...place } }));
  }
}
