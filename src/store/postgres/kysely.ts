import {
  type CastNode,
  type CompiledQuery,
  type DatabaseConnection,
  DataTypeNode,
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

  /** A cast to `blob` asks for a text's bytes. PostgreSQL's own cast would read backslashes as escapes. */
  protected override visitCast(node: CastNode): void {
    if (DataTypeNode.is(node.dataType) && node.dataType.dataType === "blob") {
      this.append("convert_to(");
      this.visitNode(node.expression);
      this.append(", 'UTF8')");
    } else super.visitCast(node);
  }
}

/** Kysely only builds the statements. `query` runs them, on a pool or inside a transaction that has already begun. */
export function kyselyOn(query: Query): Db {
  const connection: DatabaseConnection = {
    async executeQuery<Row>({ sql, parameters }: CompiledQuery): Promise<QueryResult<Row>> {
      const rows = await query<Row>(sql, [...parameters]);
      return { rows: [...rows], numAffectedRows: BigInt(rows.count) };
    },
    streamQuery() {
      throw new Error("The store does not stream.");
    },
  };
  return new Kysely({
    dialect: {
      createAdapter: () => new PostgresAdapter(),
      createDriver: () => Object.assign(new DummyDriver(), { acquireConnection: async () => connection }),
      createIntrospector: (db) => new PostgresIntrospector(db),
      createQueryCompiler: () => new Compiler(),
    },
  });
}
