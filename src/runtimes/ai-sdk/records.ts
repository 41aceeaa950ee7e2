import { z } from "zod";
import type { Entry, NativeRecord } from "../../chat/entry.ts";

const metadata = z.record(z.string(), z.record(z.string(), z.json())).optional();

const OwnRecord = z.discriminatedUnion("type", [
  /** `project` is the part of the text that describes the folder, to tell later whether it still holds. */
  z.object({ type: z.literal("system"), text: z.string(), project: z.string() }),
  /** A note holds what this provider's models were told after the system prompt had been sent. */
  z.object({ type: z.literal("note"), topic: z.enum(["project", "mode"]), text: z.string() }),
  /** `reader` names the model that accepts this metadata back. */
  z.object({
    type: z.literal("reply"),
    reader: z.string(),
    parts: z.array(
      z.union([
        z.object({ type: z.enum(["text", "thinking"]), text: z.string(), metadata }),
        z.object({ type: z.literal("tool_call"), metadata }),
      ]),
    ),
  }),
  /** The provider refused its own earlier reasoning, as after a change of key, so that is not sent again. */
  z.object({ type: z.literal("reasoning_dropped"), reader: z.string() }),
]);
export type OwnRecord = z.infer<typeof OwnRecord>;

export function nativeOf(runtime: string, record: { type: OwnRecord["type"] } & Record<string, unknown>): NativeRecord {
  return { runtime, json: JSON.stringify(record) };
}

/** A damaged record counts as none: the neutral message beside it still serves. */
export function recordOf({ native }: Entry, runtime: string): OwnRecord | undefined {
  if (native?.runtime !== runtime) return undefined;
  try {
    return OwnRecord.parse(JSON.parse(native.json));
  } catch {
    return undefined;
  }
}
