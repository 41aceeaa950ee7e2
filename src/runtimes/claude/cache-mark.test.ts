import { mkdtempSync, rmSync, truncateSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { limits } from "../../chat/limits.ts";
import { CacheMark } from "./cache-mark.ts";

const [sonnet, opus] = ["claude-sonnet-4-5", "claude-opus-4-5"];
const usage = { cache_read_input_tokens: 10, cache_creation_input_tokens: 10 };
const reply = (model) => ({ message: { model, usage, content: [{ type: "text", text: "Done." }] } });
const long = { message: { content: "x".repeat(limits.transcriptEndBytes) } };
const visit = [...Array(limits.cacheLookbackBlocks).fill(long), reply(opus)];

test.each([
  ["is the last", [...visit, reply(sonnet)], false],
  ["lies far ahead of another model's", [reply(sonnet), ...visit], true],
  ["lies ahead of a summary", [reply(sonnet), { subtype: "compact_boundary" }, ...visit], false],
])("a transcript is read back only as far as needed, where the model's reply %s", async (_, records, expected) => {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "transcript.jsonl");
  // Node refuses to read a file of this size whole. It takes no room on the disk.
  writeFileSync(path, "");
  truncateSync(path, 2 ** 31);
  writeFileSync(path, records.map((record) => `\n${JSON.stringify(record)}`).join(""), { flag: "a" });
  expect(await new CacheMark(new Set()).needsRestart({ id: "", text: "", files: [] }, path, sonnet)).toBe(expected);
});
