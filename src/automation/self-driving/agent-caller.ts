import { Access } from "../../access/access.ts";
import { type Chat, titleFrom } from "../../chat/chat.ts";
import { isWider, narrower } from "../../chat/permissions.ts";
import { Problem } from "../../chat/problem.ts";
import { findChild, insertChild } from "../../store/automation/children.ts";
import { readLastPromptedTurn } from "../../store/automation/root-runs.ts";
import { announceChat, updateChat } from "../../store/chats.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { hasMoved, readTurnContext } from "../../workspace/turn-terms.ts";
import type { AutomationDeps } from "../deps.ts";
import { type AgentCaller, type Backend, type ChatStart, onlyPauses } from "../tools/caller.ts";
import { requireRoomForChild, requireRoomForTurn } from "./caps.ts";
import { stopSubtree, suppressReports } from "./family.ts";
import { taskPrompt } from "./prompts.ts";
import type { SelfDrivingSettings } from "./settings.ts";
import type { WakeUps } from "./wake-ups.ts";

export interface SelfDrivingDeps {
  deps: AutomationDeps;
  app: Backend;
  settings: SelfDrivingSettings;
  wakeUps: WakeUps;
}

/**
 * An agent, as its chat stands at the moment of one call. It reads its project, commands only its own children and
 * never waits, so no two chats can wait on each other, and no parent holds a process that its child needs.
 */
export async function agentCaller(
  { deps, app, settings, wakeUps }: SelfDrivingDeps,
  chatId: string,
): Promise<AgentCaller> {
  const { store } = deps;
  const { db } = store;
  const turn = await readLastPromptedTurn(db, chatId);
  const context = await readChatContext(db, chatId);
  const { chat: self, project } = context;
  const caps = settings.of(project.id);
  if (!caps.enabled || !turn) {
    throw new Problem("forbidden", "Self-driving is switched off in this project.", "Go on without these tools.");
  }
  if (hasMoved(turn, context)) {
    const detail = "This chat was moved to another project during this turn.";
    throw new Problem("forbidden", detail, "Go on without these tools until the next turn.");
  }
  const rootRunId = turn.errandId ?? turn.id;
  const { permissions } = await readTurnContext(db, turn);

  async function adopt(start: ChatStart, make: () => Promise<Chat>): Promise<Chat> {
    const wanted = start.permissions ?? permissions;
    if (isWider(wanted, permissions)) {
      const detail = `A child cannot have wider permissions than its parent, which has \`${permissions}\`.`;
      throw new Problem("forbidden", detail, "Leave them out, or give narrower ones.");
    }
    const model = deps.catalog.resolve(start.model ?? deps.catalog.ifKnown(turn?.model) ?? self.model).model.id;
    const depth = await requireRoomForChild(db, caps, chatId, rootRunId);
    if (start.text !== undefined) await requireRoomForTurn(db, caps, rootRunId);
    const { id } = await make();
    const title = start.title ?? (start.text === undefined ? undefined : titleFrom(start.text));
    // Where the parent follows the project, so does the child, and tightening the project reaches both.
    const follows = wanted === project.permissions && self.permissions === null && turn?.permissions === null;
    const { worktree, account, thinking } = self;
    return store.write(
      async (transaction) => {
        await insertChild(transaction.db, { chatId: id, parentId: chatId, errandId: rootRunId, depth });
        await updateChat(transaction.db, id, {
          title,
          model,
          worktree,
          account,
          thinking,
          permissions: follows ? null : wanted,
        });
        return announceChat(transaction, id);
      },
      { chatId: id },
    );
  }

  async function requireOwnChild({ id }: Chat): Promise<void> {
    if ((await findChild(db, id))?.parentId === chatId) return;
    const remedy = "Start a child with create_chat or fork_chat. To answer your parent, end your turn with the answer.";
    throw new Problem("forbidden", "An agent can command only its own child chats.", remedy);
  }

  return {
    app,
    access: new Access(db, { readOnly: permissions === "plan", projectIds: [project.id] }),
    home: { projectId: project.id, chatId },
    // A child works where its parent does.
    createChat: (projectId, start) => adopt(start, () => app.chats.create(projectId, { worktree: false })),
    forkChat: (source, point, start) => adopt(start, () => app.chats.fork(source.id, point)),
    async send(chat, { text, model, idempotencyKey }) {
      await requireOwnChild(chat);
      await requireRoomForTurn(db, caps, rootRunId);
      return app.send(chat.id, { text: taskPrompt(text), model }, idempotencyKey, {
        startedBy: { kind: "parent", id: chatId, label: self.title ?? "Untitled" },
        permissions: isWider(chat.permissions ?? project.permissions, permissions) ? permissions : null,
        errandId: rootRunId,
        untrusted: true,
      });
    },
    wait: (turnId) => app.turns.get(turnId),
    async stop(chat) {
      await requireOwnChild(chat);
      await suppressReports(deps, chat.id);
      await stopSubtree(deps, wakeUps, chat.id);
    },
    archive: (chat, archived) => requireOwnChild(chat).then(() => app.chats.change(chat.id, { archived })),
    // A trigger's runs are outside every cap, so it takes a person to switch one on.
    async triggerSettings(changes, before) {
      if (onlyPauses(changes)) return { ...changes, paused: true };
      const wanted = changes.permissions === undefined ? before?.permissions : changes.permissions;
      return { ...changes, paused: true, permissions: narrower(wanted ?? project.permissions, permissions) };
    },
    async scheduleWakeUp(seconds, text) {
      await requireRoomForTurn(db, caps, rootRunId);
      return wakeUps.schedule(chatId, rootRunId, seconds, text);
    },
    cancelWakeUp: (id) => wakeUps.cancel(chatId, id),
  };
}
