import { randomUUID } from "node:crypto";
import { type RawBuilder, sql } from "kysely";
import type { Reason } from "../../chat/reasons.ts";
import type { Database } from "../schema/tables.ts";

/** What a server wants of the one that holds a chat. Each may be done twice. */
export type NodeRequest =
  | { kind: "queue" | "steer" | "settings" }
  | { kind: "stop"; turnId: string }
  | { kind: "stop_task"; taskId: string }
  | { kind: "hand_over"; cause: Reason; nodeId: string };

export type Addressee = { chatId: string } | { projectId: string };

/** A project also binds a turn that began there before its chat moved, and perhaps a child that is now elsewhere. */
function concerns(projectId: string): RawBuilder<boolean> {
  return sql`("projectId" = ${projectId}
    or exists (select 1 from turns where turns."chatId" = chats.id and "beganIn" = ${projectId})
    or exists (select 1 from children where children."chatId" = chats.id))`;
}

/** Stores the request for each such chat that another node holds. */
export async function insertRequests(
  db: Database,
  fromNode: string,
  to: Addressee,
  request: NodeRequest,
): Promise<{ id: string; nodeId: string | null }[]> {
  const all = db.selectFrom("leases").innerJoin("chats", "chats.id", "chatId").select(["chatId", "nodeId"]);
  const named = "chatId" in to ? all.where("chatId", "=", to.chatId) : all.where(concerns(to.projectId));
  const held = (await named.where("nodeId", "<>", fromNode).execute()).map((lease) => ({ ...lease, id: randomUUID() }));
  for (const { id, chatId } of held)
    await db
      .insertInto("asks")
      .values({ id, chatId, ask: JSON.stringify(request) })
      .execute();
  return held;
}

export async function readRequestsTo(
  db: Database,
  nodeId: string,
): Promise<{ id: string; chatId: string; request: NodeRequest }[]> {
  const rows = await db
    .selectFrom("asks")
    .innerJoin("leases", "leases.chatId", "asks.chatId")
    .select(["id", "asks.chatId", "ask"])
    .where("nodeId", "=", nodeId)
    .execute();
  return rows.map(({ ask, ...row }) => ({ ...row, request: JSON.parse(ask) }));
}

export async function isRequestOpen(db: Database, id: string): Promise<boolean> {
  return (await db.selectFrom("asks").select("id").where("id", "=", id).executeTakeFirst()) !== undefined;
}

export async function deleteRequest(db: Database, id: string): Promise<void> {
  await db.deleteFrom("asks").where("id", "=", id).execute();
}

/**
 * This is for a chat that nobody held. Its new holder reads afresh all that these were about, and whoever still wants
 * it sends a new request.
 */
export async function deleteRequestsAbout(db: Database, chatId: string): Promise<void> {
  await db.deleteFrom("asks").where("chatId", "=", chatId).execute();
}
