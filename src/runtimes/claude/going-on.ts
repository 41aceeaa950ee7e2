import { randomUUID } from "node:crypto";
import type { NativeRecord } from "../../chat/entry.ts";
import type { Prompt } from "../../chat/turn.ts";
import { runtimeId } from "./records.ts";
import type { Transcript } from "./render.ts";

/**
 * The binary makes no request without a message. A reminder is the system's word and not the user's, so the chat does
 * not show it, and no other provider gets it.
 */
export function goOnReminder(): Prompt {
  const text =
    "<system-reminder>\nA request to the model failed here, and is now being made again. Every tool call above that " +
    "has a result did run. Carry on, and do not mention this.\n</system-reminder>";
  return { id: randomUUID(), text, files: [] };
}

/**
 * Ends a transcript as the binary does after a failed request, and gives the new record. The binary sends no such record
 * to the API. Without one, it would put a reply of its own making into the model's mouth when it resumes.
 */
export function endWithFailure({ lines }: Transcript): NativeRecord {
  const id = randomUUID();
  const message = {
    id,
    type: "message",
    role: "assistant",
    model: "<synthetic>",
    content: [{ type: "text", text: "API Error: the request failed." }],
    stop_reason: "stop_sequence",
    usage: { input_tokens: 0, output_tokens: 0 },
  };
  const parentUuid = JSON.parse(lines.findLast(({ chained }) => chained)?.json ?? "{}").uuid ?? null;
  const record = { parentUuid, isSidechain: false, type: "assistant", isApiErrorMessage: true, message };
  const json = JSON.stringify({ ...record, uuid: id, timestamp: new Date().toISOString() });
  lines.push({ json, chained: true, isMessage: false });
  return { runtime: runtimeId, json, id };
}
