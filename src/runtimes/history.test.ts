import fc from "fast-check";
import { expect, test } from "vitest";
import type { BranchReader, Entry, NewEntry } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { textMessage } from "../chat/message.ts";
import { branchWith, readContext } from "../continuity/branch.ts";
import { contextOf } from "../continuity/context.ts";
import { systemPromptOf } from "./ai-sdk/system-prompt.ts";
import * as claude from "./claude/history.ts";
import { freshStart, render as renderForClaude } from "./claude/render.ts";
import * as codex from "./codex/history.ts";
import { recordsRefused, render as renderForCodex } from "./codex/render.ts";
import { clearEntry, stateOfShortFile } from "./transcript.ts";

const readFile = async () => new Uint8Array();
const native = (runtime: string, record: object, id?: string) => ({ runtime, json: JSON.stringify(record), id });

function branchOf(turns: NewEntry[][]): Entry[] {
  const entries = turns.flatMap((turn, at) => turn.map((entry) => ({ ...entry, turnId: `t${at}`, createdAt: "" })));
  const idOf = (at: number): string => entries[at]?.id ?? `e${at}`;
  return entries.map((entry, at) => ({ ...entry, id: idOf(at), parentId: at > 0 ? idOf(at - 1) : null }));
}

/** Each kind of turn that bears on where a context starts. `kept` names the prompt of a recent turn. */
const kinds: ((at: number, kept: string | undefined) => NewEntry[])[] = [
  (at) => [
    { message: { role: "assistant", blocks: [{ type: "tool_call", id: `c${at}`, name: "Read", input: {} }] } },
    { message: { role: "tool", blocks: [{ type: "tool_result", callId: `c${at}`, content: [], isError: false }] } },
  ],
  (at) => [
    { native: native("claude", { uuid: `p${at}` }, `p${at}`) },
    { message: textMessage("assistant", `by Claude ${at}`), native: native("claude", { uuid: `r${at}` }, `r${at}`) },
  ],
  (at) => [
    { native: native("codex", { type: "response_item", payload: { role: "user", at } }, `p${at}`) },
    {
      message: textMessage("assistant", `by Codex ${at}`),
      native: native("codex", { type: "turn_context", payload: { at } }),
    },
  ],
  (at, keepFrom) => [
    { native: native("claude", { subtype: "compact_boundary", at }, `b${at}`) },
    { message: { ...textMessage("summary", `gist ${at}`), keepFrom }, native: native("claude", { at }, `s${at}`) },
  ],
  (at) => [{ native: native("codex", { type: "compacted", payload: { replacement_history: [], at } }) }],
  ...[undefined, "claude/small", "codex/small", "other/small"].map((onlyFor) => (at: number, keepFrom?: string) => [
    { message: { ...textMessage("summary", `gist ${at}`), keepFrom, onlyFor } },
  ]),
  (at) => [{ message: textMessage("summary", `of a subagent ${at}`), parentCallId: "call" }],
  () => [clearEntry()],
  () => [{ native: freshStart }],
  () => [{ native: { runtime: "codex", json: recordsRefused } }],
];

const branches = fc
  .array(fc.tuple(fc.oneof(fc.nat(2), fc.nat(kinds.length - 1)), fc.nat(3)), { maxLength: 16, size: "max" })
  .map((turns) =>
    branchOf(
      turns.map(([kind, back], at) => [
        { id: `p${at}`, message: textMessage("user", `prompt ${at}`) },
        ...(kinds[kind]?.(at, back === 3 ? undefined : `p${at - back}`) ?? []),
      ]),
    ),
  );

/** The lines from the last one that holds a word, or all if none does. */
function from(word: string, lines: { json: string }[]): string[] {
  return lines
    .map(({ json }) => json)
    .slice(
      Math.max(
        0,
        lines.findLastIndex(({ json }) => json.includes(word)),
      ),
    );
}

test("the part of a branch that is read gives every runtime the same context as the whole", async () => {
  const property = fc.asyncProperty(branches, async (entries) => {
    const branch = branchWith(entries);
    const isTarget = (model: string): boolean => model === "other/small";
    const said = (read: Entry[]) => contextOf(read, isTarget).map(({ id, message }) => [id, message]);
    expect(said((await readContext(branch, { contextTokens: 1000, isTarget })).entries)).toEqual(said(entries));

    const whole = { entries, chars: 0, isCut: false, earlierSummaryId: async () => null };
    const [ofPart, ofWhole] = [await claude.readHistory(branch), whole].map((it) => renderForClaude(it, readFile));
    expect(from("compact_boundary", (await ofPart)?.lines ?? [])).toEqual(
      from("compact_boundary", (await ofWhole)?.lines ?? []),
    );

    const thread = async (read: Entry[]) => from("compacted", (await renderForCodex(read, "codex", readFile)).lines);
    expect(await thread((await codex.readHistory(branch, "codex")).entries)).toEqual(await thread(entries));
  });
  await fc.assert(property, { seed: 5, numRuns: 200 });
});

test("a context that is far too large is cut, but not for a model that could hold it", async () => {
  const message = textMessage("user", "x".repeat(limits.contextChars / 10));
  const branch = branchWith(branchOf(Array.from({ length: 30 }, () => [{ message }])));
  const read = async (contextTokens: number) => {
    const { entries, isCut } = await readContext(branch, { contextTokens, isTarget: () => true });
    return [entries.length, entries.at(-1)?.id, isCut];
  };
  expect([await read(200_000), await read(10_000_000)]).toEqual([
    [11, "e29", true],
    [30, "e29", false],
  ]);
});

test("the system prompt and Codex's thread id are found behind a summary, but the prompt not behind a clear", async () => {
  const threadId = "0f8fad5b-d9cb-469f-a165-70867728950e";
  const system = { native: native("other", { type: "system", text: "First words", project: "" }) };
  const header = { native: native("import:codex", { type: "session_meta", payload: { id: threadId, cwd: "/" } }) };
  const summary = { message: textMessage("summary", "gist") };
  const now = { runtime: "other", model: "m", folder: "", instructions: "New words", planning: false, isBare: true };
  const promptOf = async (branch: BranchReader) =>
    systemPromptOf(branch, (await readContext(branch, { contextTokens: 0, isTarget: () => true })).entries, now);

  const branch = branchWith(branchOf([[header, system, summary]]));
  expect(await promptOf(branch)).toEqual({ system: "First words", added: [system] });
  expect(await codex.findThreadId(branch, "codex")).toBe(threadId);
  expect((await promptOf(branchWith(branchOf([[system, clearEntry(), summary]])))).system).toBe("New words");
});

test.each([
  [["old", "a"], true, "intact"],
  [["old", "a", "x"], true, "diverged"],
  [["old"], true, "missing"],
  [["old", "a"], false, "diverged"],
])("a file of %j, with a summary in the log (%s), is %s", (held, isPartial, state) => {
  expect(stateOfShortFile(held, { lines: ["a", "b"], isPartial })).toBe(state);
});
