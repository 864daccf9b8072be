import type { Database } from "better-sqlite3";
import { Kysely, SqliteDialect, SqliteQueryCompiler, type SqliteStatement, type TableNode } from "kysely";
import { RecentMap } from "../../runtime/recent-map.js";
import type { Db } from "../shared/tables.js";

const MAX_STATEMENTS = 200;
/** A longer query has a list of values in it, and is unlikely to come again. */
const MAX_KEPT_LENGTH = 1000;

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
  // Preparing a short query costs more than running it, and the first request to each source makes two.
  const statements = new RecentMap<SqliteStatement>(MAX_STATEMENTS);
  function prepare(text: string): SqliteStatement {
    const statement = statements.get(text) ?? (database.prepare(text) as SqliteStatement);
    if (text.length <= MAX_KEPT_LENGTH) statements.set(text, statement);
    return statement;
  }
  return new Kysely({ dialect: new Dialect({ database: { prepare, close: () => database.close() } }) });
}
