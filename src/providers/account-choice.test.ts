import { expect, test } from "vitest";
import { chooseAccount, nextBlock } from "./account-choice.ts";

const accountsNamed = (...names) => names.map((name) => ({ name, apiKey: `key-${name}`, configFolder: null }));
const [a, b, c] = accountsNamed("a", "b", "c");
const choose = (accounts, blocks, wish, now = 0) =>
  chooseAccount(
    accounts,
    blocks,
    { chatId: "chat", model: "opus", pinned: null, bound: null, tried: new Set(), ...wish },
    now,
  );
const blockFor = (account, failure, last, now) =>
  nextBlock(account, "opus", { detail: "", ...failure }, last ? [last] : [], now);
const secondsOf = ({ until }, now) => (Date.parse(until) - now) / 1000;

test("new chats spread over the accounts, and an added account takes chats only for itself", () => {
  const chats = Array.from({ length: 300 }, (_, index) => `chat ${index}`);
  const placed = (accounts) => chats.map((chatId) => choose(accounts, [], { chatId }).account.name);
  const [before, after] = [placed([a, b]), placed([c, b, a])];
  for (const name of ["a", "b", "c"]) expect(after.filter((each) => each === name).length).toBeGreaterThan(70);
  expect(after.filter((name, index) => name !== "c" && name !== before[index])).toEqual([]);
});

test("a pin comes before the bound account, and a blocked one is skipped until its block ends", () => {
  const blocks = [blockFor(a, { kind: "limit", retryAfterMs: 5000 }, undefined, 0)];
  const at = (now) => choose([a, b, c], blocks, { pinned: "a", bound: "c" }, now).account.name;
  expect([at(4999), at(5000)]).toEqual(["c", "a"]);
});

test("an overload's block counts only while another account is free", () => {
  const overloaded = blockFor(a, { kind: "overload" }, undefined, 0);
  expect(choose([a, b], [overloaded], { bound: "a" }).account).toBe(b);
  expect(choose([a, b], [overloaded, blockFor(b, { kind: "limit" }, undefined, 0)], {}).account).toBe(a);
});

test("with all blocked, the block that ends first is named", () => {
  const blocks = [
    blockFor(a, { kind: "authentication" }, undefined, 0),
    blockFor(b, { kind: "limit", retryAfterMs: 9000 }, undefined, 0),
    blockFor(c, { kind: "billing", retryAfterMs: 2000 }, undefined, 0),
  ];
  expect(choose([a, b, c], blocks, {})).toEqual({ kind: "blocked", block: blocks[2] });
});

test("with no wait named, a block doubles from a minute up to two days", () => {
  const waits = [];
  for (let block = null, now = 0; waits.length < 14; now = Date.parse(block.until)) {
    block = blockFor(a, { kind: "limit" }, block, now);
    waits.push(secondsOf(block, now));
  }
  expect([...waits.slice(0, 3), waits.at(-1)]).toEqual([60, 120, 240, 48 * 3600]);
  expect(secondsOf(blockFor(a, { kind: "limit", retryAfterMs: 1e12 }, undefined, 0), 0)).toBe(16 * 24 * 3600);
});

test.each([
  [{ kind: "limit" }, "use"],
  [{ kind: "limit", scope: "model", detail: "You've hit your limit" }, "use"],
  [{ kind: "limit", detail: "You've hit your Opus limit" }, "use"],
  [{ kind: "limit", detail: "You've hit your weekly limit" }, "blocked"],
  [{ kind: "limit", scope: "account" }, "blocked"],
  [{ kind: "billing" }, "blocked"],
  [{ kind: "authentication" }, "blocked"],
])("after %o on Opus, the choice for Haiku is %s", (failure, expected) => {
  const blocks = [blockFor(a, failure, undefined, 0)];
  expect(["opus", "haiku"].map((model) => choose([a], blocks, { model }).kind)).toEqual(["blocked", expected]);
});

test("an account is free for a model only once all of its blocks are over", () => {
  const blocks = [
    { kind: "limit", retryAfterMs: 9000 },
    { kind: "billing", retryAfterMs: 2000 },
  ].map((failure) => blockFor(a, failure, undefined, 0));
  expect(choose([a], blocks.toReversed(), {}).block).toBe(blocks[0]);
});
