import { randomBytes, randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { claudeSession, image } from "../test/history/transcripts.ts";

/** Where a transcript's bulk lies. All but the last are Claude Code's. */
export const shapes = ["compactions", "no compaction", "bookkeeping", "large results", "images", "Codex"] as const;
export type Shape = (typeof shapes)[number];

const text = (chars: number): string => "The build passes, and the next step is due. ".repeat(chars / 44);
const bytesPerCompaction = 500_000;

/** Writes one chat of about that size. With compactions, it ends in the same small context at any size. */
export async function writeTranscript(path: string, cwd: string, shape: Shape, bytes: number): Promise<void> {
  if (shape === "Codex") return writeRollout(path, cwd, bytes);
  const session = claudeSession({ cwd });
  const png = Buffer.from((await image(64, 64)).source.data, "base64");
  let [written, compactedAt, flushed] = [0, 0, 0];

  function flush(): void {
    const lines = session.records.slice(flushed).map((record) => `${JSON.stringify(record)}\n`);
    appendFileSync(path, lines.join(""));
    written += lines.join("").length;
    // The next record names the last as its parent.
    session.records.splice(0, session.records.length - 1);
    flushed = 1;
  }
  function addTurn(result: unknown): void {
    const id = `toolu_${randomUUID()}`;
    session.user(text(200));
    session.call(id);
    session.result(id, result);
    session.assistant(text(600));
  }
  function compact(): void {
    const logicalParentUuid = session.records.at(-1).uuid;
    session.add({ type: "system", subtype: "compact_boundary", parentUuid: null, logicalParentUuid });
    session.user(text(4000), { isCompactSummary: true });
    compactedAt = written;
  }

  for (; written < bytes; flush()) {
    if (shape === "large results") addTurn(text(2_000_000));
    else if (shape === "images") {
      const data = Buffer.concat([png, randomBytes(400_000)]).toString("base64");
      addTurn([{ type: "image", source: { type: "base64", media_type: "image/png", data } }]);
    } else addTurn(text(6000));
    for (let count = 0; shape === "bookkeeping" && count < 1000; count++)
      session.add({ type: "progress", data: { output: text(10_000) } });
    if (shape === "compactions" && written - compactedAt > bytesPerCompaction) compact();
  }
  if (shape !== "compactions") return;
  compact();
  for (let turn = 0; turn < 10; turn++) addTurn(text(6000));
  flush();
}

/** Its compactions have no summary in words, as with those that Codex encrypts. */
function writeRollout(path: string, cwd: string, bytes: number): void {
  let [written, compactedAt, time] = [0, 0, Date.UTC(2026, 0, 1)];
  const add = (type: string, payload: object): void => {
    const line = `${JSON.stringify({ timestamp: new Date(time++).toISOString(), type, payload })}\n`;
    appendFileSync(path, line);
    written += line.length;
  };
  const prompt = { type: "message", role: "user", content: [{ type: "input_text", text: text(200) }] };
  add("session_meta", { id: randomUUID(), cwd });
  while (written < bytes) {
    if (written - compactedAt > bytesPerCompaction) {
      add("compacted", { message: "", replacement_history: [prompt] });
      compactedAt = written;
    }
    const call_id = `call_${randomUUID()}`;
    add("response_item", prompt);
    add("response_item", { type: "function_call", call_id, name: "exec_command", arguments: '{"cmd":"ls"}' });
    add("response_item", { type: "function_call_output", call_id, output: text(6000) });
    add("response_item", { type: "message", role: "assistant", content: [{ type: "output_text", text: text(600) }] });
  }
}
