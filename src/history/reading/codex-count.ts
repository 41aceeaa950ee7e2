import { crc32 } from "node:zlib";
import { countIn, type Fields, fieldsIn, stringIn } from "./fields.ts";
import type { Tally } from "./tally.ts";

/** Codex puts its own words to the model in the user's name, inside a tag or under this heading. */
const notTyped = /^(<[a-z]+(_[a-z]+)+[ >]|<skill>|# AGENTS\.md)/;

/** Counts what a rollout holds, with no regard to turns and rollbacks. */
export function countCodex(tally: Tally): (record: Fields) => void {
  let ownStart = 0;
  return (record) => {
    ownStart ||= countIn(fieldsIn(record.payload).subagent_history_start_ordinal);
    if (Number(record.ordinal) < ownStart) return;
    if (record.payload && record.type !== "response_item" && record.type !== "event_msg") return;
    const item = fieldsIn(record.payload ?? record);
    const type = stringIn(item.type) ?? "";
    if (type === "token_count") {
      const { last_token_usage, total_token_usage } = fieldsIn(item.info);
      const last = fieldsIn(last_token_usage);
      const total = countIn(fieldsIn(total_token_usage).total_tokens);
      tally.noteRequest(countIn(last.input_tokens) + countIn(last.output_tokens), total || undefined);
    }
    if (record.type === "event_msg") return;
    if (item.call_id && type.endsWith("_call")) tally.note("calls", item.call_id);
    if (item.call_id && type.endsWith("_output")) tally.note("results", item.call_id);
    if (type !== "message") return;
    const parts = Array.isArray(item.content) ? item.content.map(fieldsIn) : [{ text: item.content }];
    const texts = parts.flatMap(({ text }) => (stringIn(text)?.trim() ? String(text) : []));
    const idOf = (text: string): string | undefined =>
      record.timestamp ? `${record.timestamp} ${crc32(text)}` : undefined;
    if (item.role === "assistant") for (const text of texts) tally.note("replies", idOf(text));
    const isTyped = texts.some((text) => !notTyped.test(text)) || parts.some(({ image_url }) => image_url);
    if (item.role === "user" && isTyped) tally.note("prompts", idOf(texts.join()));
  };
}
