import { crc32 } from "node:zlib";
import { countIn, type Fields, fieldsIn, stringIn } from "./fields.ts";
import type { Tally } from "./tally.ts";

/** Codex puts its own words to the model in the user's name, inside a tag or under this heading. */
const notTyped = /^(<[a-z]+(_[a-z]+)+[ >]|<skill>|# AGENTS\.md)/;

function sumOf(usage: unknown): number {
  const { input_tokens, output_tokens } = fieldsIn(usage);
  return countIn(input_tokens) + countIn(output_tokens);
}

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
      const total = countIn(fieldsIn(total_token_usage).total_tokens) || sumOf(total_token_usage);
      if (last_token_usage) tally.noteRequest(sumOf(last_token_usage), total || undefined);
      // With no request's own usage, the largest total stands for them all.
      else tally.noteRequest(sumOf(total_token_usage), "total");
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
