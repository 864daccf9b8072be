import { type Expression, type SqlBool, sql } from "kysely";

// Channels and tags are stored between line breaks, which they cannot contain, so that one test works on every store.

export function joinLabels(labels: readonly string[] | null): string | null {
  return labels && `\n${labels.join("\n")}\n`;
}

export function splitLabels(column: string | null): string[] | null {
  return column === null ? null : column.slice(1, -1).split("\n");
}

/** This avoids LIKE, which ignores case on SQLite. */
export function hasLabel(column: "messages.channels" | "messages.tags", label: string): Expression<SqlBool> {
  return sql<SqlBool>`replace(${sql.ref(column)}, ${joinLabels([label])}, '') <> ${sql.ref(column)}`;
}
