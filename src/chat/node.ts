import { z } from "zod";

/** One of the servers that share a database. */
export const ServerNode = z
  .object({
    id: z.string(),
    name: z.string().meta({ description: "Its machine, and the port that it listens on." }),
    version: z.string(),
    state: z.enum(["serving", "draining", "drained", "stopped", "lost"]),
    current: z.boolean().meta({ description: "It is the one that answers this request." }),
    chats: z.number().meta({ description: "The chats that it holds, for a turn or a warm agent." }),
    runningTurns: z.number(),
    capacity: z.number().meta({ description: "The agent processes that it has room for." }),
    startedAt: z.string(),
    seenAt: z.string(),
  })
  .meta({ id: "ServerNode" });
export type ServerNode = z.infer<typeof ServerNode>;

export const NodeChanges = z.strictObject({
  draining: z.boolean().meta({ description: "It finishes its running turns, and leaves all else to the others." }),
});
export type NodeChanges = z.infer<typeof NodeChanges>;
