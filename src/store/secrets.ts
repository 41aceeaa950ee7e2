import type { Store } from "./store.ts";

/** Returns a value that is made when it is first needed, and is the same for every server from then on. */
export async function keptSecret(store: Store, name: string, make: () => string): Promise<string> {
  const read = async ({ db }: Pick<Store, "db">): Promise<string | undefined> =>
    (await db.selectFrom("secrets").select("value").where("name", "=", name).executeTakeFirst())?.value;
  const keep = async ({ db }: Pick<Store, "db">): Promise<string> => {
    const kept = await read({ db });
    const value = kept ?? make();
    if (!kept) await db.insertInto("secrets").values({ name, value }).execute();
    return value;
  };
  return (await read(store)) ?? store.write(keep, { area: "secrets", durable: true });
}
