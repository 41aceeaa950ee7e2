import {
  CompiledQuery,
  type DatabaseConnection,
  type Dialect,
  type Driver,
  PostgresAdapter,
  PostgresIntrospector,
  type QueryResult,
} from "kysely";
import pg from "pg";
import { codeOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { Unreachable } from "../trouble.ts";
import { PostgresCompiler } from "./sql.ts";
import { toStored } from "./values.ts";

/**
 * What ends a connection, or spoils it: a shutdown, a transaction left idle, a primary that became a replica, and
 * statements that were prepared before another server migrated. A deadlock, too, is cured by trying again.
 */
const transientCodes = /^(08...|57P0.|25P03|25006|0A000|40P01)$/;

const adapter = new PostgresAdapter();
const statementNames = new Map<string, string>();

/** `settings` are statements that each new connection runs first. */
export function postgresDialect(config: pg.PoolConfig, settings: string): Dialect {
  return {
    createAdapter: () => adapter,
    createDriver: () => driverOf(new pg.Pool(config), settings),
    createIntrospector: (db) => new PostgresIntrospector(db),
    createQueryCompiler: () => new PostgresCompiler(),
  };
}

function driverOf(pool: pg.Pool, settings: string): Driver {
  const known = new WeakSet<pg.PoolClient>();
  // An error event with no listener would end the program. The next query on that connection reports it.
  pool.on("error", () => {}).on("connect", (client) => client.on("error", () => {}));
  const run = async (connection: DatabaseConnection, statement: string): Promise<void> => {
    await connection.executeQuery(CompiledQuery.raw(statement));
  };
  return {
    init: async () => {},
    async acquireConnection() {
      let client: pg.PoolClient | undefined;
      try {
        client = await pool.connect();
        if (!known.has(client)) await client.query(settings);
        known.add(client);
        return new Connection(client);
      } catch (error) {
        client?.release(true);
        throw new Unreachable(error);
      }
    },
    releaseConnection: async ({ client, loss }: Connection) => client.release(loss !== null),
    beginTransaction: (connection) => run(connection, "begin"),
    commitTransaction: (connection) => run(connection, "commit"),
    // A connection that is lost has rolled back, and a second error would hide the first.
    rollbackTransaction: (connection) => run(connection, "rollback").catch(() => {}),
    destroy: () => pool.end(),
  };
}

class Connection implements DatabaseConnection {
  loss: Unreachable | null = null;

  constructor(readonly client: pg.PoolClient) {}

  async executeQuery<Row>({ sql: text, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
    if (this.loss) throw this.loss;
    const query = { text, values: parameters.map(toStored), name: parameters.length > 0 ? nameOf(text) : undefined };
    try {
      // Several statements in one text give a result each.
      const { rows, rowCount } = [await this.client.query(query)].flat().at(-1) as pg.QueryResult;
      return { rows, numAffectedRows: BigInt(rowCount ?? 0) };
    } catch (error) {
      if (error instanceof pg.DatabaseError && !transientCodes.test(codeOf(error) ?? "")) throw error;
      this.loss = new Unreachable(error);
      throw this.loss;
    }
  }

  /** Streaming works only in a transaction, and one at a time. */
  async *streamQuery<Row>(query: CompiledQuery, rowsAtOnce = 1): AsyncGenerator<QueryResult<Row>> {
    await this.executeQuery({ ...query, sql: `declare stream no scroll cursor for ${query.sql}` });
    const next = (): Promise<QueryResult<Row>> =>
      this.executeQuery(CompiledQuery.raw(`fetch ${rowsAtOnce} from stream`));
    for (let result = await next(); result.rows.length > 0; result = await next()) yield result;
    await this.executeQuery(CompiledQuery.raw("close stream"));
  }
}

/** A statement with a name is parsed and planned once for each connection. */
function nameOf(text: string): string | undefined {
  if (!statementNames.has(text) && statementNames.size < limits.preparedStatements) {
    statementNames.set(text, `s${statementNames.size}`);
  }
  return statementNames.get(text);
}
