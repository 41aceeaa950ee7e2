import type { Payer } from "../chat/payer.ts";
import type { TerminalCopy } from "../chat/terminal.ts";
import type { Database } from "./schema/tables.ts";

/** A chat's copy that is open in a terminal, or was and has not joined the chat yet. */
export interface TerminalSession {
  chatId: string;
  runtime: string;
  copy: TerminalCopy;
  /** The head that was copied, and the instructions that the copy had been given. */
  baseId: string | null;
  instructionsDigest: string;
  model: string;
  /** Who would have paid when the terminal was opened. */
  payer?: Payer;
  holder: { pid: number; startedAt: string };
  /** The server on whose machine the terminal and the copy are. */
  serverId: string;
}

export async function insertTerminal(db: Database, session: TerminalSession): Promise<void> {
  await db
    .insertInto("terminals")
    .values({ chatId: session.chatId, session: JSON.stringify(session) })
    .execute();
}

export async function readTerminals(db: Database): Promise<TerminalSession[]> {
  return (await db.selectFrom("terminals").select("session").execute()).map(({ session }) => JSON.parse(session));
}

export async function deleteTerminal(db: Database, chatId: string): Promise<void> {
  await db.deleteFrom("terminals").where("chatId", "=", chatId).execute();
}

export async function isInTerminal(db: Database, chatId: string): Promise<boolean> {
  const terminal = await db.selectFrom("terminals").select("chatId").where("chatId", "=", chatId).executeTakeFirst();
  return terminal !== undefined;
}
