import { expect, test } from "vitest";
import { isTurnOf, readRequest } from "./messages.ts";

test("the system messages of pi's later versions add up to one prompt and one set of tools", () => {
  const tool = (name, description = "") => ({ name, description, parameters: { type: "object" } });
  const { system, tools, messages } = readRequest({
    messages: [
      { role: "system", content: "Base", sections: { a: "A", b: "B" }, toolsAdded: [tool("read"), tool("bash")] },
      { role: "user", content: [{ type: "image", data: "AAAA", mimeType: "image/png" }] },
      { role: "assistant", content: [{ type: "text", text: "Half" }], stopReason: "aborted" },
      { role: "system", content: [{ text: "More" }], sections: { a: "A2", b: null }, toolsRemoved: [{ name: "bash" }] },
      { role: "system", content: "", toolsAdded: [tool("read", "New")] },
    ],
  });
  expect(system).toBe("Base\n\nMore\n\nA2");
  expect(tools).toEqual([{ name: "read", description: "New", inputSchema: { type: "object" } }]);
  expect(messages).toEqual([{ role: "user", content: [{ type: "file", data: "AAAA" }] }]);
});

test.each([
  ["a turn", [], {}, true],
  ["a turn with a limit", ["read"], { maxTokens: 8000 }, true],
  ["a summary", [], { sessionId: undefined }, false],
  ["a later version's summary", [], { cacheRetention: "none" }, false],
  ["senpi's turn", [], { streamKind: "main", maxTokens: 8000 }, true],
  ["senpi's title", [], { cacheRetention: "short", maxTokens: 64 }, false],
])("only a turn lands in the session's chat: %s", (_, tools, options, isTurn) => {
  expect(isTurnOf("s", { tools }, { sessionId: "s", ...options })).toBe(isTurn);
});
