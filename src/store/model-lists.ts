import type { ListedModel } from "../chat/model.ts";
import type { Database } from "./schema/tables.ts";

export interface StoredModelList {
  /** This stands for a provider's name and address, so that a list never describes another server's models. */
  source: string;
  models: ListedModel[];
  listedAt: string;
}

/** Reads the lists that are newer than those in hand, whose times `known` gives. */
export async function readModelLists(
  db: Database,
  known: (source: string) => string | undefined,
): Promise<StoredModelList[]> {
  const times = await db.selectFrom("modelLists").select(["source", "listedAt"]).execute();
  const newer = times.filter(({ source, listedAt }) => listedAt > (known(source) ?? "")).map(({ source }) => source);
  if (newer.length === 0) return [];
  const rows = await db.selectFrom("modelLists").selectAll().where("source", "in", newer).execute();
  return rows.map((row) => ({ ...row, models: JSON.parse(row.models) }));
}

export async function saveModelList(db: Database, { source, models, listedAt }: StoredModelList): Promise<void> {
  const columns = { models: JSON.stringify(models), listedAt };
  await db
    .insertInto("modelLists")
    .values({ source, ...columns })
    .onConflict((conflict) => conflict.column("source").doUpdateSet(columns))
    .execute();
}
