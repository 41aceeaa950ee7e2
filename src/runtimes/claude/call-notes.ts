import { readFile, writeFile } from "node:fs/promises";

const note = '{"type":"call-started"';

/**
 * The binary notes a call's start ahead of the records that lead up to it, and on a resume brings back each noted call
 * that has no result. An embedder may have dropped that call from its history, so the notes have to go.
 */
export async function removeCallNotes(transcript: string): Promise<void> {
  const text = await readFile(transcript, "utf8");
  if (!text.includes(note)) return;
  const kept = text.split("\n").filter((line) => !line.startsWith(note));
  await writeFile(transcript, kept.join("\n"));
}
