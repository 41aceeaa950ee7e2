import { sql } from "kysely";
import type { Database } from "../schema/tables.ts";
import { goesWith, required } from "./columns.ts";

export async function addSafety(db: Database): Promise<void> {
  await addDenyRules(db);
  await addFolderTrust(db);
  await addChannelOwners(db);
  await addWhatUndoKeeps(db);
}

async function addDenyRules(db: Database): Promise<void> {
  await db.schema
    .alterTable("projects")
    .addColumn("denyRules", "text", (column) => required(column).defaultTo("[]"))
    .execute();
}

/** A folder stays trusted if a user added it, or if an agent has already worked in it here. */
async function addFolderTrust(db: Database): Promise<void> {
  await db.schema.alterTable("projects").addColumn("trusted", "integer").execute();
  await sql`update projects set trusted = 1
    where path in (select path from projects where id not in (select "projectId" from "importedProjects"))
    or ("standIn" is null and id in (
      select "projectId" from chats left join "importedChats" on "importedChats"."chatId" = chats.id
      where (select count(*) from turns where turns."chatId" = chats.id) > coalesce("importedTurns", 0)
    ))`.execute(db);
}

async function addWhatUndoKeeps(db: Database): Promise<void> {
  await db.schema
    .alterTable("importedChats")
    .addColumn("importedRewinds", "integer", (column) => required(column).defaultTo(0))
    .execute();
  await db.schema
    .alterTable("importedProjects")
    .addColumn("settings", "text", (column) => required(column).defaultTo("{}"))
    .execute();
  await db.schema.alterTable("importedProjects").addColumn("keptReason", "text").execute();
  await db.schema
    .createTable("chatDrafts")
    .addColumn("chatId", "text", goesWith("chats", required))
    .addColumn("clientId", "text", required)
    .addPrimaryKeyConstraint("chatDraftKey", ["chatId", "clientId"])
    .execute();
}

/** A push channel of format 8 names no device, and its browser may have been signed out long ago. */
async function addChannelOwners(db: Database): Promise<void> {
  const channels = db.schema.alterTable("channels");
  await channels.addColumn("deviceId", "text", goesWith("devices")).execute();
  await channels.addColumn("tokenId", "text", goesWith("tokens")).execute();
  await channels.addColumn("unclaimed", "integer", (column) => required(column).defaultTo(0)).execute();
  const error = "It is paused until its browser next opens the app.";
  await sql`update channels set unclaimed = 1, error = ${error} where format = 'push'`.execute(db);
  await sql`delete from deliveries where "channelId" in (select id from channels where unclaimed = 1)`.execute(db);
}
