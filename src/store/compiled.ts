import type { Compilable, CompiledQuery, DialectAdapter } from "kysely";
import type { Database } from "./schema/tables.ts";

type Build<Values extends unknown[], Row> = (db: Database, ...values: Values) => Compilable<Row>;
type Run<Values extends unknown[], Row> = (db: Database, ...values: Values) => Promise<Row[]>;

/**
 * Compiles a query once. It suits a query before a first token or in an import's loop, where building it would cost
 * more than running it. `build` runs once, on stand-ins, so it may only pass its arguments on as values.
 */
export function compiledOnce<Values extends unknown[], Row>(build: Build<Values, Row>): Run<Values, Row> {
  const built = new WeakMap<DialectAdapter, CompiledQuery<Row>>();
  return async (db, ...values) => {
    const { adapter } = db.getExecutor();
    // Kysely takes a date for a plain value, and we store none.
    const query = built.get(adapter) ?? build(db, ...(values.map((_, at) => new Date(at)) as Values)).compile();
    built.set(adapter, query);
    const parameters = query.parameters.map((each) => (each instanceof Date ? values[each.getTime()] : each));
    return (await db.executeQuery<Row>({ ...query, parameters })).rows;
  };
}

/** Compiles a write as `compiledOnce` does a query, once for each set of columns. They too must be plain values. */
export function compiledPerColumns<Columns extends object, Values extends unknown[], Row>(
  build: Build<[Columns, ...Values], Row>,
): Run<[Columns, ...Values], Row> {
  const byNames = new Map<string, Run<unknown[], Row>>();
  const compile = (names: string[]): Run<unknown[], Row> =>
    compiledOnce((db, ...values) => {
      const columns = Object.fromEntries(names.map((name, at) => [name, values[at]]));
      return build(db, columns as Columns, ...(values.slice(names.length) as Values));
    });
  return (db, columns, ...values) => {
    const given = Object.entries(columns).filter(([, value]) => value !== undefined);
    const names = given.map(([name]) => name);
    const run = byNames.get(names.join()) ?? compile(names);
    byNames.set(names.join(), run);
    return run(db, ...given.map(([, value]) => value), ...values);
  };
}
