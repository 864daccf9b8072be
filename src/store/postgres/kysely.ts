import {
  type DatabaseConnection,
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type QueryResult,
  type TableNode,
} from "kysely";
import type { Db } from "../shared/tables.js";
import type { Query } from "./connections.js";

class Compiler extends PostgresQueryCompiler {
  protected override visitTable(node: TableNode): void {
    this.append(`hookwright.${node.table.identifier.name}`);
  }
}

/** Every write already runs inside a transaction of its own, so beginning and committing here do nothing. */
class QueryDriver extends DummyDriver {
  readonly #query: Query;

  constructor(query: Query) {
    super();
    this.#query = query;
  }

  override async acquireConnection(): Promise<DatabaseConnection> {
    return {
      executeQuery: async <Row>({
        sql,
        parameters,
      }: {
        sql: string;
        parameters: readonly unknown[];
      }): Promise<QueryResult<Row>> => {
        const rows = await this.#query<Row>(sql, [...parameters]);
        return { rows: [...rows], numAffectedRows: BigInt(rows.count) };
      },
      streamQuery: () => {
        throw new Error("The store does not stream.");
      },
    };
  }
}

export function kyselyOn(query: Query): Db {
  return new Kysely({
    dialect: {
      createAdapter: () => new PostgresAdapter(),
      createDriver: () => new QueryDriver(query),
      createIntrospector: (db) => new PostgresIntrospector(db),
      createQueryCompiler: () => new Compiler(),
    },
  });
}
