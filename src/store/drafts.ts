import type { Draft } from "../chat/event.ts";
import { textOf } from "../chat/message.ts";
import { compiledOnce } from "./compiled.ts";
import { type Database, parseOrNull, type Tables } from "./schema/tables.ts";

// A running turn's row lists its drafts, each with the text of its first save. Later saves append to `draftPieces`, so
// that the bytes written grow with the reply, and not with its square.

/** The part of a draft from `offset` on. */
export type DraftPart = Draft & { offset: number };
type Row = Pick<Tables["turns"], "id" | "drafts">;

const selectDrafts = compiledOnce((db, turnId: string) =>
  db.selectFrom("turns").select("drafts").where("id", "=", turnId).where("endedAt", "is", null),
);

const updateDrafts = compiledOnce((db, turnId: string, drafts: string) =>
  db.updateTable("turns").set({ drafts }).where("id", "=", turnId),
);

const selectLength = compiledOnce((db, turnId: string, draftId: string) =>
  db
    .selectFrom("draftPieces")
    .select("length")
    .where("turnId", "=", turnId)
    .where("draftId", "=", draftId)
    .orderBy("length", "desc")
    .limit(1),
);

const insertPiece = compiledOnce((db, turnId: string, draftId: string, length: number, text: string) =>
  db.insertInto("draftPieces").values({ turnId, draftId, length, text }),
);

const deletePieces = compiledOnce((db, turnId: string, draftId: string) =>
  db.deleteFrom("draftPieces").where("turnId", "=", turnId).where("draftId", "=", draftId),
);

/** Stores what is new in an open turn's drafts. It compares with the database, so a write may be repeated. */
export async function saveDrafts(db: Database, turnId: string, drafts: readonly Draft[]): Promise<void> {
  const [row] = drafts.length > 0 ? await selectDrafts(db, turnId) : [];
  if (!row) return;
  const listed = parseOrNull<Draft[]>(row.drafts) ?? [];
  const added: Draft[] = [];
  for (const draft of drafts) {
    const { id, text } = draft;
    const first = listed.find((each) => each.id === id);
    if (!first) added.push(draft);
    const saved = first && ((await selectLength(db, turnId, id))[0]?.length ?? first.text.length);
    if (saved !== undefined && text.length > saved)
      await insertPiece(db, turnId, id, text.length, JSON.stringify(text.slice(saved)));
  }
  if (added.length > 0) await updateDrafts(db, turnId, JSON.stringify([...listed, ...added]));
}

/** Removes the drafts that a message has replaced, or without `ids` all of an open turn's. */
export async function deleteDrafts(db: Database, turnId: string, ids?: readonly string[]): Promise<void> {
  const [row] = ids?.length === 0 ? [] : await selectDrafts(db, turnId);
  const listed = parseOrNull<Draft[]>(row?.drafts ?? null) ?? [];
  const gone = listed.filter(({ id }) => ids?.includes(id) ?? true);
  for (const { id } of gone) await deletePieces(db, turnId, id);
  if (gone.length > 0) await updateDrafts(db, turnId, JSON.stringify(listed.filter((it) => !gone.includes(it))));
}

/**
 * Reads a turn's saved drafts. For a reader that has some of a draft already, it leaves out the pieces within `known`.
 */
export async function readDrafts(db: Database, row: Row, known?: ReadonlyMap<string, number>): Promise<DraftPart[]> {
  const parts: DraftPart[] = [];
  for (const first of parseOrNull<Draft[]>(row.drafts) ?? []) {
    const knownLength = known?.get(first.id) ?? 0;
    const pieces = await db
      .selectFrom("draftPieces")
      .select(["length", "text"])
      .where("turnId", "=", row.id)
      .where("draftId", "=", first.id)
      .where("length", ">", knownLength)
      .orderBy("length")
      .execute();
    const start = knownLength < first.text.length ? first.text : "";
    const text = start + pieces.map((piece) => JSON.parse(piece.text)).join("");
    if (text) parts.push({ ...first, text, offset: (pieces.at(-1)?.length ?? text.length) - text.length });
  }
  return parts;
}

/** Returns the model's newest saved text, which is the reply of a turn that has not reached its end. */
export async function readLastText(db: Database, row: Row): Promise<string> {
  const draft = (await readDrafts(db, row)).findLast(({ kind }) => kind === "text");
  if (draft) return draft.text;
  const replies = db
    .selectFrom("entries")
    .select("message")
    .where("turnId", "=", row.id)
    .where("parentCallId", "is", null)
    .where("message", "like", '{"role":"assistant"%"type":"text"%')
    .orderBy("depth", "desc");
  for (let skipped = 0; ; skipped++) {
    const [reply] = await replies.limit(1).offset(skipped).execute();
    // A tool call's input can match the pattern too.
    const text = textOf(JSON.parse(reply?.message ?? "{}").blocks ?? []);
    if (text || !reply) return text;
  }
}
