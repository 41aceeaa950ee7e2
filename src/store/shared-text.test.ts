import fc from "fast-check";
import { expect, test } from "vitest";
import { shareText, unshareText } from "./shared-text.ts";

const createdAt = "2030-01-01T00:00:00.000Z";

test("a record comes back byte for byte, whatever it has in common with its message", () => {
  const unit = fc.constantFrom('"', "\\", "\u0002", "-", "7", "é", "\ud83d", "$&", "x".repeat(12));
  const texts = fc.array(fc.string({ unit }), { minLength: 1 });
  const holds = fc.property(texts, texts, fc.option(fc.string({ unit })), (shared, own, nativeId) => {
    const columns = { nativeId, createdAt, message: JSON.stringify({ shared }) };
    const record = JSON.stringify([own, shared, nativeId, JSON.stringify(shared), shared.join('"'), createdAt]);
    expect(unshareText(shareText(record, columns), columns)).toBe(record);
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
});

test("a tool's output that a record holds twice is not stored again", () => {
  const output = 'A "line" of output\\\n'.repeat(500);
  const record = JSON.stringify({ content: output, toolUseResult: { stdout: output } });
  expect(shareText(record, { nativeId: null, createdAt, message: JSON.stringify({ output }) }).length).toBeLessThan(70);
});
