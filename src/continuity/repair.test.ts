import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { type Block, type Message, textMessage } from "../chat/message.ts";
import { startScriptedApi } from "../testing/index.ts";
import { entriesOf, image, nastyTurns, png } from "./histories.fixture.ts";
import { repair, type Target } from "./repair.ts";
import { anthropicTarget, targetOf } from "./targets.ts";

const seeded = { seed: 3, numRuns: 150 };

const targets = {
  anthropic: anthropicTarget,
  responses: targetOf({ kind: "openai" }, true),
  gemini: targetOf({ kind: "google" }, true),
  chat: targetOf({ kind: "openai-compatible" }, true),
  "chat without vision": targetOf({ kind: "openai-compatible" }, false),
  mistral: targetOf({ kind: "openai-compatible", dialect: "mistral" }, true),
  deepseek: targetOf({ kind: "openai-compatible", dialect: "deepseek" }, true),
  groq: targetOf({ kind: "openai-compatible", dialect: "groq" }, true),
  alternating: targetOf({ kind: "openai-compatible", dialect: "alternating" }, true),
};

function repaired(turns: Message[][], target: Target): Message[] {
  return repair(entriesOf(turns), target).map(({ role, blocks }) => ({ role, blocks }));
}

const calls = (...ids: string[]): Message => ({
  role: "assistant",
  blocks: ids.map((id) => ({ type: "tool_call", id, name: "Read", input: { file_path: "a" } })),
});
const resultOf = (callId: string, text: string): Block => ({
  type: "tool_result",
  callId,
  content: [{ type: "text", text }],
  isError: false,
});
const results = (...blocks: Block[]): Message => ({ role: "tool", blocks });

const words = fc.string({ unit: "grapheme" }).map((text) => `a${text}`);
const validTurns = fc
  .array(fc.tuple(words, fc.array(fc.array(words, { minLength: 1, maxLength: 3 }), { maxLength: 3 }), words), {
    maxLength: 5,
  })
  .map((turns) =>
    turns.map(([prompt, steps, reply], turn) => [
      textMessage("user", prompt),
      ...steps.flatMap((outputs, step) => {
        const idOf = (at: number): string => `callid${turn}${step}${at}`;
        return [
          calls(...outputs.map((_, at) => idOf(at))),
          results(...outputs.map((text, at) => resultOf(idOf(at), text))),
        ];
      }),
      textMessage("assistant", reply),
    ]),
  );

describe.each(Object.entries(targets))("for %s", (_, target) => {
  test("the same history gives the same bytes, and is itself left alone", () => {
    const property = fc.property(nastyTurns, (turns) => {
      const before = structuredClone(turns);
      expect(JSON.stringify(repaired(turns, target))).toBe(JSON.stringify(repaired(structuredClone(before), target)));
      expect(turns).toEqual(before);
    });
    fc.assert(property, seeded);
  });

  test("a valid history is unchanged", () => {
    const property = fc.property(validTurns, (turns) => {
      expect(repaired(turns, target)).toEqual(turns.flat());
    });
    fc.assert(property, seeded);
  });

  test("later turns never change how earlier ones are repaired", () => {
    const property = fc.property(nastyTurns, nastyTurns, (earlier, later) => {
      const prefix = repaired(earlier, target);
      const whole = repaired([...earlier, ...later], target);
      expect(JSON.stringify(whole.slice(0, prefix.length))).toBe(JSON.stringify(prefix));
    });
    fc.assert(property, seeded);
  });
});

function anthropicBlock(block: Block): object {
  switch (block.type) {
    case "file":
      return { type: "image", source: { type: "base64", media_type: block.mediaType, data: png.toString("base64") } };
    case "tool_call":
      return { ...block, type: "tool_use" };
    case "tool_result": {
      const content = block.content.map(anthropicBlock);
      return { type: "tool_result", tool_use_id: block.callId, is_error: block.isError, content };
    }
    default:
      return block;
  }
}

test("Anthropic's API accepts any repaired history, and refuses most as they were", async () => {
  const api = await startScriptedApi();
  onTestFinished(() => api.close());
  async function refusalOf(history: Message[]): Promise<string | undefined> {
    const messages = history.map(({ role, blocks }) => ({
      role: role === "assistant" ? role : "user",
      content: blocks.map(anthropicBlock),
    }));
    const body = JSON.stringify({ model: "claude-sonnet-4-6", max_tokens: 100, messages });
    const response = await fetch(`${api.url}/v1/messages`, { method: "POST", headers: { "x-api-key": "dummy" }, body });
    const answer = await response.text();
    return response.ok ? undefined : answer;
  }

  let refusedAsTheyWere = 0;
  const property = fc.asyncProperty(nastyTurns, async (earlier) => {
    const turns = [...earlier, [textMessage("user", "Go on.")]];
    if (await refusalOf(turns.flat())) refusedAsTheyWere += 1;
    expect(await refusalOf(repaired(turns, anthropicTarget))).toBeUndefined();
  });
  await fc.assert(property, seeded);
  expect(refusedAsTheyWere).toBeGreaterThan(seeded.numRuns / 2);
});

test("calls that share an id each keep their own result", () => {
  const turn = [calls("same", "same"), results(resultOf("same", "first")), results(resultOf("same", "second"))];
  const [, answered, ...rest] = repaired([turn], anthropicTarget);
  expect(answered?.blocks).toEqual([resultOf("same", "first"), resultOf(expect.stringMatching(/^\w{24}$/), "second")]);
  expect(rest).toEqual([]);
});

test("a message that came while a tool ran follows its result", () => {
  const steering = textMessage("user", "Be quick.");
  expect(repaired([[calls("a"), steering, results(resultOf("a", "read"))]], anthropicTarget)).toEqual([
    calls("a"),
    results(resultOf("a", "read")),
    steering,
  ]);
});

test("a result that comes a turn late is told in words, and its call counts as interrupted", () => {
  const [, answered, late] = repaired([[calls("a")], [results(resultOf("a", "late"))]], anthropicTarget);
  expect(answered?.blocks).toMatchObject([{ callId: "a", isError: true }]);
  expect(late).toEqual(textMessage("user", "[Tool result: late]"));
});

test("an image becomes a note for a model without vision", () => {
  const turn: Message[] = [{ role: "user", blocks: [{ ...image, name: "shot.png" }] }];
  expect(repaired([turn], targets["chat without vision"])).toEqual([
    textMessage("user", "[File shot.png (image/png) is not shown here.]"),
  ]);
});
