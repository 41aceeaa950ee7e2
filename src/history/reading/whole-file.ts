import type { Damage } from "../../chat/import.ts";
import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import type { Fields } from "./fields.ts";
import { readText } from "./json-lines.ts";
import { parseRecord } from "./salvage.ts";

export async function readStart(path: string, bytes: number = limits.firstReadBytes): Promise<string> {
  for await (const piece of readText(path, bytes)) return piece;
  return "";
}

/** Reads a file that is one record. */
export async function readWholeText(path: string): Promise<string> {
  let text = "";
  for await (const piece of readText(path)) text = withinLimit(text + piece);
  return text;
}

function withinLimit(record: string): string {
  if (record.length <= limits.lineChars) return record;
  throw new Problem("invalid", `It has a record of over ${limits.lineChars} characters.`, "Import a shorter chat.");
}

/** Of a file that is one JSON object with a list of `messages`, this gives the other fields. */
export async function readHead(path: string): Promise<{ head: Fields; hasMessages: boolean }> {
  let [head, hasMessages] = [{} as Fields, false];
  for await (const { text, isMessage } of split(path)) {
    if (isMessage) hasMessages = true;
    else head = parseRecord(text)?.fields ?? head;
  }
  const { messages, ...others } = head;
  return { head: others, hasMessages };
}

/** Yields the messages of such a file one by one, so that it need not fit in memory. */
export async function* readMessages(path: string, damage: Damage[]): AsyncGenerator<Fields> {
  for await (const { text, line, isMessage } of split(path)) {
    const record = parseRecord(text);
    if (record && isMessage) yield record.fields;
    if (record) continue;
    const detail = isMessage
      ? "A message is cut off or is not JSON, and was left out."
      : "The file is cut off or is not JSON.";
    damage.push({ line, detail });
  }
}

/** Yields the object as far as its list, then each message, and then the object with a zero in place of each. */
async function* split(path: string): AsyncGenerator<{ text: string; line: number; isMessage: boolean }> {
  let [outer, depth, line, escaped] = ["", 0, 1, 0];
  let [isInString, isInList] = [false, false];
  let message: { text: string; line: number; isMessage: true } | undefined;
  for await (const piece of readText(path)) {
    const marks = /["\\{}[\]\n]/g;
    let from = 0;
    const takeUpTo = (end: number): void => {
      if (message) message.text = withinLimit(message.text + piece.slice(from, end));
      else outer = withinLimit(outer + piece.slice(from, end));
      from = end;
    };
    marks.lastIndex = escaped;
    escaped = Math.max(0, escaped - piece.length);
    for (let found = marks.exec(piece); found; found = marks.exec(piece)) {
      const { 0: mark, index } = found;
      // No string holds a line end, so one that lost its closing quote ends there.
      if (mark === "\n") [line, isInString] = [line + 1, false];
      else if (mark === "\\") escaped = Math.max(0, ++marks.lastIndex - piece.length);
      else if (mark === '"') isInString = !isInString;
      else if (isInString) continue;
      else if (mark === "{" || mark === "[") {
        depth += 1;
        takeUpTo(index);
        // Some programs print a line of their own first.
        if (depth === 1) outer = "";
        if (depth === 2) isInList = mark === "[" && /"messages"\s*:\s*$/.test(outer);
        if (depth === 2 && isInList) yield { text: `${outer}[]}`, line: 1, isMessage: false };
        if (depth === 3 && isInList) message = { text: "", line, isMessage: true };
      } else if (--depth === 2 && message) {
        takeUpTo(index + 1);
        yield message;
        [message, outer] = [undefined, `${outer}0`];
      }
    }
    takeUpTo(piece.length);
  }
  yield message ?? { text: outer, line, isMessage: false };
}
