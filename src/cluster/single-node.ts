import { hostname } from "node:os";
import { SerialQueue } from "../base/serial-queue.ts";
import { notFound, Problem } from "../chat/problem.ts";
import { chatExists } from "../store/chats.ts";
import type { Lease } from "../store/leases.ts";
import { saveBackground, takeLease } from "../store/leases.ts";
import { interruptRunningTurns } from "../store/log.ts";
import { now } from "../store/schema/tables.ts";
import { countOpenTurns, readChatsWithQueue } from "../store/turns.ts";
import type { Coordinator, LocalChats, NodeDeps } from "./coordinator.ts";

const nothing = (): void => {};
const done = async (): Promise<void> => {};

/** Creates the coordinator of a server that has its database to itself. */
export function singleNode({ store, serverId, version, log }: NodeDeps, chats: LocalChats): Coordinator {
  const locks = new SerialQueue();
  const startedAt = now();

  // The server that follows a crash tells each chat which of its commands have ended.
  store.subscribe(null, (event, chatId) => {
    if (event.type !== "background") return;
    store
      .write(({ db }) => saveBackground(db, chatId, null, event), { chatId })
      .catch((err) => log.error({ err, chatId }, "could not save the chat's background tasks"));
  });

  /** Whatever still counts as running under an older lease has lost its writer. */
  const takeOver = (chatId: string): Promise<Lease | null> =>
    store.write(
      async (transaction) => {
        if (!(await chatExists(transaction.db, chatId))) return null;
        await interruptRunningTurns(transaction, chatId);
        return takeLease(transaction.db, chatId);
      },
      { chatId },
    );

  return {
    isShared: false,
    nodeId: serverId,
    isDraining: false,
    start: () => store.write(interruptRunningTurns, { installation: true }),
    serve: done,
    async resumeQueues() {
      for (const chatId of await readChatsWithQueue(store.db)) {
        chats.wake(chatId);
        chats.wakeAfterEdit(chatId);
      }
    },
    drain: done,
    leave: done,
    takeLease: takeOver,
    seizeLease: async (chatId) => (await takeOver(chatId)) ?? Promise.reject(notFound("chat", chatId)),
    release: done,
    admits: async () => true,
    hasRoomFor: () => true,
    requireVisible: done,
    forward: done,
    readSavedWork: async () => null,
    withLock: (name, job) => locks.run(job, name),
    signal: nothing,
    listen: () => nothing,
    coalesce: () => nothing,
    watch: () => nothing,
    async listNodes() {
      const self = { id: serverId, name: hostname(), version, current: true, startedAt, seenAt: now() };
      const { running } = await countOpenTurns(store.db);
      return [{ ...self, state: chats.isDraining ? "draining" : "serving", ...chats.load(), runningTurns: running }];
    },
    async setDraining() {
      const remedy = "Stop it with SIGTERM, which lets running turns finish.";
      throw new Problem("conflict", "With SQLite there is no other server to take its turns.", remedy);
    },
    requireSameToken: done,
    requireMember: nothing,
  };
}
