import type { Compilable, CompiledQuery, DialectAdapter } from "kysely";
import type { Database } from "./schema.ts";

/**
 * For a query that lies between a send and its first token, where building it would cost more than running it. `build`
 * runs once, on stand-ins, so it may only pass its arguments on as values.
 */
export function compiledOnce<Values extends unknown[], Row>(
  build: (db: Database, ...values: Values) => Compilable<Row>,
): (db: Database, ...values: Values) => Promise<Row[]> {
  const built = new WeakMap<DialectAdapter, CompiledQuery<Row>>();
  const standIns = Array.from({ length: build.length - 1 }, () => new Date());
  return async (db, ...values) => {
    const { adapter } = db.getExecutor();
    const query = built.get(adapter) ?? build(db, ...(standIns as Values)).compile();
    built.set(adapter, query);
    const parameters = query.parameters.map((each) => (each instanceof Date ? values[standIns.indexOf(each)] : each));
    return (await db.executeQuery<Row>({ ...query, parameters })).rows;
  };
}
