import { Problem } from "../../chat/problem.ts";
import { findChatOfPiSession, isHostedChat, linkPiSession } from "../../store/conversations.ts";
import type { Database } from "../../store/schema/tables.ts";
import { pi } from "../reading/pi.ts";
import type { TranscriptFile } from "./scan.ts";

// A pi session that uses Throughline as its provider has a chat already, which its file must not double or add to.

export const alreadyHosted = "pi sends this session to Throughline itself.";

export async function findHostedChat(db: Database, found: TranscriptFile): Promise<string | undefined> {
  const sessionId = piSessionOf(found);
  const chatId = sessionId && (await findChatOfPiSession(db, sessionId));
  return chatId && (await isHostedChat(db, chatId)) ? chatId : undefined;
}

/** Lets pi find a new chat, to go on in it. Rejects if pi has made one while the file was being read. */
export async function offerToHost(db: Database, found: TranscriptFile, chatId: string): Promise<void> {
  const sessionId = piSessionOf(found);
  if (!sessionId || (await linkPiSession(db, sessionId, chatId))) return;
  if (await findHostedChat(db, found)) throw takenByHost();
}

export function takenByHost(): Problem {
  return new Problem("conflict", alreadyHosted, "Its chat is here already.");
}

function piSessionOf({ format, opening }: TranscriptFile): string | undefined {
  return format === pi ? opening.sessionId : undefined;
}
