import { sql } from "kysely";
import { isPostgres } from "../postgres/sql.ts";
import type { Database } from "../schema/tables.ts";
import { extendSearch } from "./009-search.ts";
import { goesWith, key, required } from "./columns.ts";

export async function addSafety(db: Database): Promise<void> {
  if (!isPostgres(db)) await escapeTexts(db);
  await addDenyRules(db);
  await addFolderTrust(db);
  await addUserSetup(db);
  await addChannelOwners(db);
  await addWhatUndoKeeps(db);
  await createSpendingTables(db);
  await addTurnBounds(db);
  await addCheckpointSteps(db);
  await addRestores(db);
  await extendTriggers(db);
  await addHeldTurns(db);
  await createKeyedRequests(db);
  await createDraftPieces(db);
  await createModelLists(db);
  await addPayers(db);
  await addRetries(db);
  await addCacheTimes(db);
  await addWorktrees(db);
  await addWarming(db);
  await createComparedChats(db);
  await addRunCommands(db);
  await addImportChecks(db);
  await extendSearch(db);
  await createFollowingTables(db);
  await createChatServers(db);
  await addDeviceKeys(db);
  await createPiSessions(db);
}

/** SQLite now stores a NUL and U+FFFF as PostgreSQL does. This comes first, since no step could read them whole. */
async function escapeTexts(db: Database): Promise<void> {
  const columns = await sql<{ table: string; column: string }>`select tables.name as "table", columns.name as "column"
    from pragma_table_list as tables, pragma_table_info(tables.name) as columns
    where tables.schema = 'main' and tables.type = 'table' and tables.name not like 'sqlite%'
    and columns.type like 'text'`.execute(db);
  // A key may change before the rows that name it do.
  await sql`pragma defer_foreign_keys = on`.execute(db);
  for (const names of columns.rows) {
    const [table, column] = [sql.table(names.table), sql.id(names.column)];
    const { rows } = await sql<{ id: number; bytes: Buffer }>`select rowid as id, cast(${column} as blob) as bytes
      from ${table} where instr(${column}, char(0)) or instr(${column}, char(65535))`.execute(db);
    // The connection escapes every text that it is given.
    for (const { id, bytes } of rows)
      await sql`update ${table} set ${column} = ${bytes.toString()} where rowid = ${id}`.execute(db);
  }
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

async function addUserSetup(db: Database): Promise<void> {
  await db.schema
    .alterTable("projects")
    .addColumn("userSetup", "integer", (column) => required(column).defaultTo(1))
    .execute();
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

async function createSpendingTables(db: Database): Promise<void> {
  await db.schema
    .createTable("deletedProjects")
    .addColumn("id", "text", key)
    .addColumn("name", "text", required)
    .addColumn("pathDigest", "text", required)
    .execute();
  await db.schema
    .createTable("spending")
    .addColumn("turnId", "text", key)
    .addColumn("chatId", "text", required)
    .addColumn("projectId", "text")
    .addColumn("origin", "text", required)
    .addColumn("errandId", "text")
    .addColumn("budgetUsd", "double precision")
    .addColumn("model", "text", required)
    .addColumn("reason", "text")
    .addColumn("account", "text")
    .addColumn("cacheMiss", "text")
    .addColumn("inputTokens", "double precision", required)
    .addColumn("cacheReadTokens", "double precision", required)
    .addColumn("cacheWriteTokens", "double precision", required)
    .addColumn("outputTokens", "double precision", required)
    .addColumn("costUsd", "double precision", required)
    .addColumn("unpriced", "integer", required)
    .addColumn("endedAt", "text")
    .execute();
  // Imported turns have no attempt, plan or instructions. A turn whose chat was erased lives on in a fork.
  await sql`insert into spending
    select turns.id, "chatId", coalesce(chats."projectId", forks."projectId"),
      origin, "errandId", "budgetUsd", turns.model, reason, turns.account, "cacheMiss",
      "inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens",
      coalesce("estimatedCostUsd", 0), case when "estimatedCostUsd" is null then 1 else 0 end, "endedAt"
    from turns left join chats on chats.id = turns."chatId"
    left join (select "forkedFrom", min("projectId") as "projectId" from chats group by "forkedFrom") as forks
      on forks."forkedFrom" = turns."chatId"
    where attempts > 0 or kind is not null or "instructionsDigest" is not null`.execute(db);
  await db.schema.createIndex("spendingOfProject").on("spending").columns(["projectId", "endedAt"]).execute();
  await db.schema.createIndex("spendingOfChat").on("spending").column("chatId").execute();
  await db.schema.createIndex("spendingByEnding").on("spending").column("endedAt").execute();
  await db.schema
    .createIndex("spendingOfErrand")
    .on("spending")
    .column("errandId")
    .where("errandId", "is not", null)
    .execute();
}

async function addHeldTurns(db: Database): Promise<void> {
  await db.schema.alterTable("turns").addColumn("held", "integer").execute();
  await db.schema.alterTable("turns").addColumn("editingUntil", "text").execute();
}

async function addTurnBounds(db: Database): Promise<void> {
  for (const column of ["beganIn", "chatPermissions", "startPermissions"])
    await db.schema.alterTable("turns").addColumn(column, "text").execute();
}

/** A checkpoint of format 8 spans a whole turn, waits and all, so nothing in it is surely the agent's. */
async function addCheckpointSteps(db: Database): Promise<void> {
  const table = db.schema.alterTable("checkpoints");
  await table.addColumn("steps", "text", (column) => required(column).defaultTo("[]")).execute();
  await table.addColumn("open", "text").execute();
  await sql`update checkpoints set steps = '[{"before":"' || "before" || '","after":"' || "after" || '","isSure":false}]'
    where files > 0 and "before" is not null and "after" is not null`.execute(db);
  await sql`update checkpoints
    set "open" = '{"whole":{"tree":"' || "before" || '","leftOut":' || coalesce("leftOut", '[]') || '},"named":null,'
      || '"calls":[{"turnId":"' || "turnId" || '","id":"","paths":null,"command":null,"startedAt":0}]}'
    where "before" is not null and "after" is null and problem is null`.execute(db);
  await db.schema.dropIndex("checkpointsByEnd").execute();
  for (const column of ["before", "after", "leftOut"]) await table.dropColumn(column).execute();
  await sql`create index "openCheckpoints" on checkpoints ("turnId") where "open" is not null`.execute(db);
}

async function addRestores(db: Database): Promise<void> {
  await db.schema
    .createTable("restores")
    .addColumn("id", "text", key)
    .addColumn("kind", "text", required)
    .addColumn("chatId", "text", goesWith("chats", required))
    .addColumn("headId", "text")
    .addColumn("folder", "text", required)
    .addColumn("before", "text", required)
    .addColumn("after", "text", required)
    .addColumn("files", "integer", required)
    .addColumn("copies", "integer", required)
    .addColumn("note", "text")
    .addColumn("createdAt", "text", required)
    .execute();
  await db.schema.createIndex("restoresByChat").on("restores").column("chatId").execute();
}

async function extendTriggers(db: Database): Promise<void> {
  await db.schema.alterTable("triggers").addColumn("githubEvents", "text").execute();
  await db.schema.createIndex("runsByTurn").on("triggerRuns").column("turnId").execute();
}

async function createKeyedRequests(db: Database): Promise<void> {
  await db.schema
    .createTable("keyedRequests")
    .addColumn("id", "text", key)
    .addColumn("inputDigest", "text", required)
    .addColumn("result", "text")
    .addColumn("updatedAt", "text", required)
    .execute();
  await db.schema.createIndex("keyedRequestsByTime").on("keyedRequests").column("updatedAt").execute();
}

/** A block of format 8 names no model, so it stays in `accountBlocks` and holds for all. */
async function addRetries(db: Database): Promise<void> {
  await db.schema.alterTable("turns").addColumn("retry", "text").execute();
  await db.schema
    .createTable("modelBlocks")
    .addColumn("account", "text", required)
    .addColumn("model", "text", required)
    .addColumn("kind", "text", required)
    .addColumn("until", "text")
    .addColumn("streak", "integer", required)
    .addColumn("keyDigest", "text", required)
    .addPrimaryKeyConstraint("modelBlockKey", ["account", "model"])
    .execute();
}

async function addCacheTimes(db: Database): Promise<void> {
  const table = db.schema.alterTable("turns");
  for (const name of ["requestedAt", "cacheRenewedAt"]) await table.addColumn(name, "text").execute();
  await table.addColumn("cacheLifetimeMs", "integer").execute();
}

/** A draft of format 8 is whole in its turn's row, which is a draft that has no further pieces. */
async function createDraftPieces(db: Database): Promise<void> {
  await db.schema
    .createTable("draftPieces")
    .addColumn("turnId", "text", goesWith("turns", required))
    .addColumn("draftId", "text", required)
    .addColumn("length", "integer", required)
    .addColumn("text", "text", required)
    .addPrimaryKeyConstraint("draftPieceKey", ["turnId", "draftId", "length"])
    .execute();
}

/** Earlier turns have no payer, and all that they cost counts as billed. */
async function addPayers(db: Database): Promise<void> {
  for (const name of ["payer", "planLimits"]) await db.schema.alterTable("turns").addColumn(name, "text").execute();
  for (const table of ["turns", "spending", "triggerRuns"]) {
    await db.schema
      .alterTable(table)
      .addColumn("planCostUsd", "double precision", (column) => column.notNull().defaultTo(0))
      .execute();
  }
  await db.schema
    .createTable("planLimits")
    .addColumn("provider", "text", required)
    .addColumn("account", "text", required)
    .addColumn("id", "text", required)
    .addColumn("value", "text", required)
    .addPrimaryKeyConstraint("planLimitKey", ["provider", "account", "id"])
    .execute();
}

async function createModelLists(db: Database): Promise<void> {
  await db.schema
    .createTable("modelLists")
    .addColumn("source", "text", key)
    .addColumn("models", "text", required)
    .addColumn("listedAt", "text", required)
    .execute();
}

/** A worktree of format 8 gets its row when it is first looked at, since only git can tell where it came from. */
async function addWorktrees(db: Database): Promise<void> {
  const projects = db.schema.alterTable("projects");
  for (const name of ["setupCommand", "worktreeBase"]) await projects.addColumn(name, "text").execute();
  await projects.addColumn("startInWorktree", "integer", (column) => required(column).defaultTo(0)).execute();
  await db.schema
    .createTable("worktrees")
    .addColumn("folder", "text", key)
    .addColumn("baseBranch", "text")
    .addColumn("baseCommit", "text")
    .addColumn("branch", "text")
    .addColumn("ahead", "integer")
    .addColumn("behind", "integer")
    .addColumn("setup", "text")
    .addColumn("setupOutput", "text")
    .execute();
  await db.schema
    .createIndex("chatsByWorktree")
    .on("chats")
    .column("worktree")
    .where("worktree", "is not", null)
    .execute();
}

async function createComparedChats(db: Database): Promise<void> {
  let table = db.schema
    .createTable("comparedChats")
    .addColumn("chatId", "text", goesWith("chats", key))
    .addColumn("position", "integer", required);
  for (const name of ["comparisonId", "parentId", "model", "requestDigest", "createdAt"])
    table = table.addColumn(name, "text", required);
  for (const name of ["turnId", "idempotencyKey", "movedAfter", "keptId"]) table = table.addColumn(name, "text");
  await table.execute();
  await db.schema.createIndex("comparedByParent").on("comparedChats").column("parentId").execute();
}

async function addWarming(db: Database): Promise<void> {
  await db.schema
    .alterTable("projects")
    .addColumn("keepWarm", "integer", (column) => required(column).defaultTo(1))
    .execute();
  await db.schema
    .createTable("keptWarm")
    .addColumn("chatId", "text", goesWith("chats", key))
    .addColumn("until", "text", required)
    .execute();
  let pauses = db.schema.createTable("pauses").addColumn("id", "text", key);
  for (const name of ["turnId", "chatId", "model", "pausedAt", "heldUntil"])
    pauses = pauses.addColumn(name, "text", required);
  for (const name of ["kind", "endedAt", "claimedUntil"]) pauses = pauses.addColumn(name, "text");
  for (const name of ["contextTokens", "lifetimeMs", "refreshes", "failures", "hasSaved"])
    pauses = pauses.addColumn(name, "integer", required);
  for (const name of ["dearestUsd", "missUsd"]) pauses = pauses.addColumn(name, "double precision", required);
  await pauses.execute();
  await db.schema.createIndex("pausesOfTurn").on("pauses").column("turnId").execute();
  await db.schema.createIndex("pausesOfChat").on("pauses").column("chatId").execute();
  await db.schema.createIndex("pausesByStart").on("pauses").column("pausedAt").execute();
  await db.schema.alterTable("spending").addColumn("pauseId", "text").execute();
  await sql`create index "spendingOfPause" on spending ("pauseId") where "pauseId" is not null`.execute(db);
}

async function addRunCommands(db: Database): Promise<void> {
  await db.schema
    .alterTable("projects")
    .addColumn("runCommands", "text", (column) => required(column).defaultTo("[]"))
    .execute();
}

/** A chat of format 8 has reader version 0 and no requests, until an import of its file rebuilds it. */
async function addImportChecks(db: Database): Promise<void> {
  await db.schema.alterTable("importFiles").addColumn("checked", "text").execute();
  const chats = db.schema.alterTable("importedChats");
  await chats.addColumn("readerVersion", "integer", (column) => required(column).defaultTo(0)).execute();
  await chats.addColumn("title", "text").execute();
  let requests = db.schema
    .createTable("importedRequests")
    .addColumn("id", "text", required)
    .addColumn("turnId", "text", goesWith("turns", required))
    .addColumn("agent", "text", required)
    .addColumn("costUsd", "double precision")
    .addPrimaryKeyConstraint("importedRequestKey", ["id", "turnId", "agent"]);
  for (const name of ["isCopy", "isCounted"]) requests = requests.addColumn(name, "integer", required);
  for (const name of ["inputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"])
    requests = requests.addColumn(name, "double precision", required);
  await requests.execute();
  await db.schema.createIndex("requestsOfTurn").on("importedRequests").column("turnId").execute();
}

async function createFollowingTables(db: Database): Promise<void> {
  let files = db.schema
    .createTable("followedFiles")
    .addColumn("serverId", "text", required)
    .addColumn("file", "text", required);
  for (const name of ["path", "stamp"]) files = files.addColumn(name, "text", required);
  for (const name of ["sessionId", "parentId", "chatId", "resume", "fault"]) files = files.addColumn(name, "text");
  await files.addPrimaryKeyConstraint("followedFileKey", ["serverId", "file"]).execute();
  for (const [name, column] of [
    ["Session", "sessionId"],
    ["Parent", "parentId"],
    ["Chat", "chatId"],
  ] as const)
    await db.schema.createIndex(`followedBy${name}`).on("followedFiles").columns([column, "serverId"]).execute();
  await db.schema
    .createTable("followedChats")
    .addColumn("chatId", "text", goesWith("chats", key))
    .addColumn("program", "text", required)
    .addColumn("quietAt", "text")
    .addColumn("diverged", "integer", required)
    .execute();
  await db.schema.createTable("erasedSources").addColumn("source", "text", key).execute();
}

async function createChatServers(db: Database): Promise<void> {
  await db.schema
    .createTable("chatServers")
    .addColumn("chatId", "text", goesWith("chats", key))
    .addColumn("servers", "text", required)
    .execute();
}

async function addDeviceKeys(db: Database): Promise<void> {
  await db.schema.alterTable("devices").addColumn("keyHash", "text").execute();
}

async function createPiSessions(db: Database): Promise<void> {
  await db.schema
    .createTable("piSessions")
    .addColumn("session", "text", key)
    .addColumn("chatId", "text", goesWith("chats", required))
    .execute();
  await db.schema.createIndex("piSessionsOfChat").on("piSessions").column("chatId").execute();
}
