import { crc32 } from "node:zlib";
import { countIn, type Fields, fieldsIn, stringIn } from "./fields.ts";
import type { Tally } from "./tally.ts";

const usageFields = ["input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"];
/** Claude Code writes these in the user's name: commands and their output, interruptions, and news of tasks. */
const notTyped = /^(<(command-|local-command-|bash-|task-notification>)|\[Request interrupted by user)/;

/** Counts what Claude Code's records hold, with no regard to how they are linked. */
export function countClaudeCode(tally: Tally): (record: Fields) => void {
  // Old versions start subagents with no task, only to fill the cache. Their tokens count, and their words do not.
  const warmUps = new Set<unknown>();
  return (record) => {
    const { content, id, model, role, usage } = fieldsIn(record.message);
    const items = Array.isArray(content) ? content.map(fieldsIn) : [{ type: "text", text: content }];
    const texts = items.flatMap(({ type, text }) => (type === "text" && stringIn(text)?.trim() ? String(text) : []));
    const uuid = stringIn(record.uuid);
    // A message under a type that is not known is counted, so that the import says that it is not shown.
    const type = record.type === "user" || record.type === "assistant" || !uuid ? record.type : role;
    const startsWarmUp = !record.parentUuid && texts[0] === "Warmup";
    if (record.isSidechain && (startsWarmUp || warmUps.has(record.parentUuid))) warmUps.add(uuid);
    // The oldest wrote only the one reply of such a subagent.
    const isGreeting = record.isSidechain && !record.parentUuid && texts.length === items.length;
    const isShown = !warmUps.has(uuid) && !isGreeting;
    for (const item of isShown && (type === "assistant" || type === "user") ? items : []) {
      if (item.type === "tool_use") tally.note("calls", `${id} ${item.id}`);
      if (item.type === "tool_result") tally.note("results", `${uuid} ${item.tool_use_id}`);
    }
    if (type === "assistant" && model !== "<synthetic>") {
      for (const text of isShown ? texts : []) tally.note("replies", `${id ?? uuid} ${crc32(text)}`);
      const tokens = usageFields.reduce((sum, field) => sum + countIn(fieldsIn(usage)[field]), 0);
      tally.noteRequest(tokens, stringIn(id) ?? uuid);
    }
    if (type !== "user" || record.isSidechain || record.isMeta || record.isCompactSummary) return;
    if ((fieldsIn(record.origin).kind ?? "human") !== "human" || notTyped.test(texts[0] ?? "")) return;
    if (items.some(({ type }) => type === "tool_result")) return;
    if (texts.length > 0 || items.some(({ source }) => source)) tally.note("prompts", uuid);
  };
}
