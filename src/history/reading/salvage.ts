import { limits } from "../../chat/limits.ts";
import { type Fields, isFields } from "./fields.ts";

export interface FoundRecord {
  fields: Fields;
  json: string;
}

export function parseRecord(json: string): FoundRecord | null {
  try {
    const fields: unknown = JSON.parse(json);
    return isFields(fields) ? { fields, json } : null;
  } catch {
    return null;
  }
}

/**
 * Finds the whole records on a line that is not one. A writer that was killed leaves no newline, so the next record
 * starts in the middle of the torn one. `lost` says whether anything but padding was left over.
 */
export function salvage(line: string): { records: FoundRecord[]; lost: boolean } {
  const records: FoundRecord[] = [];
  const opening = /\{\s*"/g;
  let budget = line.length * limits.salvagePasses;
  let taken = 0;
  let lost = false;
  for (let match = opening.exec(line); match && budget > 0; match = opening.exec(line)) {
    const start = match.index;
    const { end, closed } = scanObject(line, start);
    budget -= end - start;
    const record = closed ? parseRecord(escapeControls(line.slice(start, end))) : null;
    if (!record) continue;
    opening.lastIndex = end;
    const before = line.slice(taken, start);
    if (/[:[,]$/.test(before.trimEnd().slice(-1)) && !standsAlone(record.fields)) continue;
    records.push(record);
    lost ||= !isPadding(before);
    taken = end;
  }
  return { records, lost: lost || !isPadding(line.slice(taken)) };
}

/** A torn record holds whole objects of its own. Only these fields tell a record from one of them. */
function standsAlone(fields: Fields): boolean {
  return "type" in fields && ["parentUuid", "sessionId", "leafUuid", "payload"].some((key) => key in fields);
}

/** A power cut leaves NULs, and joined files leave a BOM, which counts as white space. */
function isPadding(text: string): boolean {
  return !/[^\s\0]/.test(text);
}

function escapeControls(json: string): string {
  return json.replace(/\p{Cc}/gu, (char) => (char < " " ? JSON.stringify(char).slice(1, -1) : char));
}

const legalOutsideStrings = new Set(" \t:,+-.0123456789Etruefalsn");

/** Follows an object to its closing brace, or to the first character that JSON cannot have there. */
function scanObject(line: string, start: number): { end: number; closed: boolean } {
  let depth = 0;
  let inString = false;
  for (let at = start; at < line.length; at++) {
    const char = line.charAt(at);
    if (char === '"') inString = !inString;
    else if (inString) at += char === "\\" ? 1 : 0;
    else if (char === "{" || char === "[") depth++;
    else if (char === "}" || char === "]") depth--;
    else if (!legalOutsideStrings.has(char)) return { end: at, closed: false };
    if (depth === 0) return { end: at + 1, closed: true };
  }
  return { end: line.length, closed: false };
}
