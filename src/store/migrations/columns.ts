import type { ColumnDefinitionBuilder as Column } from "kysely";

// Released migrations are built from these, so none of them may change.

export const key = (column: Column): Column => column.primaryKey().notNull();
export const required = (column: Column): Column => column.notNull();

/** A reference whose row is deleted with the one that it names. */
export const goesWith =
  (table: string, kind = (column: Column): Column => column) =>
  (column: Column): Column =>
    kind(column).references(`${table}.id`).onDelete("cascade");
