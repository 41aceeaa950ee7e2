import { type Binding, BoundSession } from "../chat/binding.ts";
import { type Reason, toReason } from "../chat/reasons.ts";
import { compiledOnce, compiledPerColumns } from "./compiled.ts";
import type { Database, Tables } from "./schema/tables.ts";

/** Releases store the transcript's hash as `mark`. */
export function encodeSession({ transcriptHash, ...rest }: BoundSession): string {
  return JSON.stringify({ ...rest, mark: transcriptHash });
}

export function decodeSession(json: string): BoundSession {
  const { mark, ...rest } = JSON.parse(json);
  return { ...rest, transcriptHash: mark };
}

function parseSession(json: string | null): Binding["session"] {
  try {
    return json === null ? null : BoundSession.parse(decodeSession(json));
  } catch {
    // The log holds everything, so a damaged binding costs a rebuild and no more.
    return "corrupt";
  }
}

const causeOf = (stored: string | null): Reason | null => (stored === null ? null : toReason(stored));

const selectBindings = compiledOnce((db, chatId: string) =>
  db.selectFrom("bindings").selectAll().where("chatId", "=", chatId),
);

/** Returns a chat's bindings, by runtime. */
export async function readBindings(db: Database, chatId: string): Promise<Map<string, Binding>> {
  const rows = await selectBindings(db, chatId);
  return new Map(
    rows.map((row) => [
      row.runtime,
      {
        session: parseSession(row.session),
        account: row.account,
        branchCause: causeOf(row.branchCause),
        awayCause: causeOf(row.awayCause),
        closeCause: causeOf(row.closeCause),
      },
    ]),
  );
}

type Columns = Omit<Tables["bindings"], "chatId" | "runtime">;

const upsert = compiledPerColumns((db, row: Columns, chatId: string, runtime: string) =>
  db
    .insertInto("bindings")
    .values({ chatId, runtime, ...row })
    .onConflict((conflict) => conflict.columns(["chatId", "runtime"]).doUpdateSet(row)),
);

export async function saveBinding(db: Database, chatId: string, runtime: string, binding: Binding): Promise<void> {
  const { session } = binding;
  await upsert(
    db,
    { ...binding, session: session && (session === "corrupt" ? "" : encodeSession(session)) },
    chatId,
    runtime,
  );
}

const update = compiledPerColumns((db, changes: Partial<Columns>, chatId: string, runtime: string) =>
  db.updateTable("bindings").set(changes).where("chatId", "=", chatId).where("runtime", "=", runtime),
);

export async function updateBinding(
  db: Database,
  chatId: string,
  runtime: string,
  { session, ...causes }: Partial<Omit<Binding, "session">> & { session?: BoundSession },
): Promise<void> {
  await update(db, { ...causes, session: session && encodeSession(session) }, chatId, runtime);
}

/** Deletes one runtime's binding, or all of a chat's. */
export async function deleteBindings(db: Database, chatId: string, runtime?: string): Promise<void> {
  const query = db.deleteFrom("bindings").where("chatId", "=", chatId);
  await (runtime ? query.where("runtime", "=", runtime) : query).execute();
}

/** Records why the head moved: on every binding, and on the chat if it has none or holds an older cause. */
export async function recordBranchCause(db: Database, chatId: string, cause: Reason): Promise<void> {
  const { numUpdatedRows } = await db
    .updateTable("bindings")
    .set({ branchCause: cause })
    .where("chatId", "=", chatId)
    .executeTakeFirstOrThrow();
  const onChat = db.updateTable("chats").set({ cause }).where("id", "=", chatId);
  await (numUpdatedRows === 0n ? onChat : onChat.where("cause", "is not", null)).execute();
}

/** Records on every other binding that this runtime is about to add to the log. */
export async function recordTurnAway(db: Database, chatId: string, runtime: string): Promise<void> {
  await db
    .updateTable("bindings")
    .set({ awayCause: "model_selected" })
    .where("chatId", "=", chatId)
    .where("runtime", "<>", runtime)
    .execute();
}
