import type { Access } from "../../access/access.ts";
import { isWider } from "../../chat/permissions.ts";
import { type Backend, type Caller, onlyPauses } from "./caller.ts";

/** A program that calls over MCP. */
export function clientCaller(app: Backend, access: Access, stopFamily: (chatId: string) => Promise<unknown>): Caller {
  const terms = access.terms ?? { startedBy: { kind: "token", id: null, label: "Server token, over MCP" } };
  return {
    app,
    access,
    home: { projectId: access.projectIds?.length === 1 ? access.projectIds[0] : undefined },
    createChat(projectId, { text, ...settings }) {
      access.requireNoGrant(settings);
      return app.chats.create(projectId, settings);
    },
    async forkChat(source, point, { text, ...settings }) {
      access.requireNoGrant(settings);
      return app.chats.change((await app.chats.fork(source.id, point)).id, settings);
    },
    send: (chat, { idempotencyKey, ...message }) => app.send(chat.id, message, idempotencyKey, terms),
    wait: (turnId, seconds, signal) => app.turns.get(turnId, seconds, access.whileValid(signal)),
    stop: async ({ id }, withChildren) => void (await (withChildren ? stopFamily(id) : app.chats.stop(id))),
    archive: ({ id }, archived) => app.chats.change(id, { archived }),
    async triggerSettings(settings, before) {
      access.requireNoGrant(settings);
      if (!access.isLimited || !before?.permissions || onlyPauses(settings)) return settings;
      // The wider permissions that the owner gave the trigger were meant for the owner's words.
      const { permissions } = await app.projects.get(before.projectId);
      return isWider(before.permissions, permissions) ? { ...settings, permissions: null } : settings;
    },
  };
}
