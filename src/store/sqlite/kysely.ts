import type { Database } from "better-sqlite3";
import { Kysely, type SqliteDatabase, SqliteDialect, SqliteQueryCompiler, type TableNode } from "kysely";
import type { Db } from "../shared/tables.js";

/** Names a table with our prefix. An alias in place of a table's name would get one too, so queries use none. */
class Compiler extends SqliteQueryCompiler {
  protected override visitTable(node: TableNode): void {
    this.append(`hookwright_${node.table.identifier.name}`);
  }

  /** This drops row locks, which a single writer has no use for. It drops DISTINCT too, so queries use GROUP BY. */
  protected override visitSelectModifier(): void {}
}

class Dialect extends SqliteDialect {
  override createQueryCompiler(): Compiler {
    return new Compiler();
  }
}

export function kyselyOn(database: Database): Db {
  return new Kysely({ dialect: new Dialect({ database: database as SqliteDatabase }) });
}
