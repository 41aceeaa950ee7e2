import { expect, test } from "vitest";
import type { SessionEvent } from "../runtime.ts";
import { Mirror } from "./mirror.ts";

const line = (type: string, payload: object): string => JSON.stringify({ type, payload });
const usage = line("token_usage_record", { usage: { input_tokens: 10 } });
const action = (type: string): string => line("response_item", { type: "web_search_call", action: { type } });

test("searches count with their reply, and budgets are checked after a compaction that made room", () => {
  const events: SessionEvent[] = [];
  const mirror = new Mirror("codex", "codex/gpt-6.2-sol", "", (event) => events.push(event));
  mirror.add([action("search"), action("open_page"), usage]);
  mirror.turn.compacting = "needed";
  mirror.add([usage, line("compacted", { message: "Gist" })]);
  expect(events.flatMap((event) => (event.type === "usage" ? event.tokens.webSearches : []))).toEqual([1, 0]);
  expect(events.slice(-2).map(({ type }) => type)).toEqual(["records", "stepped"]);
});
