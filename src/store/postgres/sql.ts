import {
  type BinaryOperationNode,
  type DataTypeNode,
  OperatorNode,
  PostgresAdapter,
  PostgresQueryCompiler,
  PrimitiveValueListNode,
} from "kysely";
import type { Database } from "../schema/tables.ts";

export function isPostgres(db: Database): boolean {
  return db.getExecutor().adapter instanceof PostgresAdapter;
}

/** As in SQLite, an integer has 64 bits, and text sorts by its bytes whatever the database's locale. */
const columnTypes: Record<string, string> = { integer: "bigint", text: 'text collate "C"' };
const listOperators: Record<string, string> = { in: " = any(", "not in": " <> all(" };

/** Writes a query so that it means to PostgreSQL what it means to SQLite. */
export class PostgresCompiler extends PostgresQueryCompiler {
  protected override visitDataType({ dataType }: DataTypeNode): void {
    this.append(columnTypes[dataType] ?? dataType);
  }

  /** A list is one parameter, so that it may be empty or of any length, and the statement is the same for each. */
  protected override visitBinaryOperation(node: BinaryOperationNode): void {
    const operator = OperatorNode.is(node.operator) && listOperators[node.operator.operator];
    if (operator && PrimitiveValueListNode.is(node.rightOperand)) {
      this.visitNode(node.leftOperand);
      this.append(operator);
      this.appendValue(node.rightOperand.values);
      this.append(")");
    } else super.visitBinaryOperation(node);
  }
}
