import { countIn, type Fields, fieldsIn, listIn, stringIn } from "./fields.ts";
import type { Tally } from "./tally.ts";

/** Gemini CLI puts its own words to the model in the user's name, inside a tag or after one of these leads. */
const notTyped =
  /^\s*(<[a-z]+_[a-z]+>|<scratchpad>|```|System: |I ran the following|This is the Gemini CLI|Here is .*editor context)/;

/** Counts what a session holds, with no regard to rewinds. */
export function countGemini(tally: Tally): (record: Fields) => void {
  // A compression repeats prompts under new ids, so a prompt counts once the model itself has answered it.
  let prompt: unknown;
  function count({ id, type, content, model, toolCalls, tokens }: Fields): void {
    const parts = typeof content === "string" ? [{ text: content }] : listIn(content);
    const text = parts.map((part: Fields) => (part.thought ? "" : (stringIn(part.text) ?? ""))).join("");
    const isResponse = parts.some((part) => "functionResponse" in part);
    if (type === "user") prompt = text.trim() && !isResponse && !notTyped.test(text) ? id : undefined;
    if (type !== "gemini") return;
    if (model && prompt) tally.note("prompts", prompt);
    prompt = undefined;
    if (model && text.trim()) tally.note("replies", id);
    for (const call of listIn(toolCalls)) {
      tally.note("calls", `${id} ${call.id}`);
      if (call.result) tally.note("results", `${id} ${call.id}`);
    }
    const { input, output, thoughts, tool } = fieldsIn(tokens);
    tally.noteRequest(countIn(input) + countIn(output) + countIn(thoughts) + countIn(tool), id);
  }
  return (record) => {
    for (const message of [record, ...listIn(fieldsIn(record.$set ?? record).messages)]) count(message);
  };
}
