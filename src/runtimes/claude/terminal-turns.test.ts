import { expect, test } from "vitest";
import { textOf } from "../../chat/message.ts";
import { turnsOf } from "./terminal-turns.ts";

const user = (uuid, content) => ({ type: "user", uuid, message: { content } });
const reply = (uuid, content) => ({
  type: "assistant",
  uuid,
  message: { id: "m", model: "x", content, usage: { output_tokens: 5 } },
});
const lines = (...records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const copied = lines(user("1", "old"));
const said = (turns) =>
  turns.map(({ entries }) =>
    entries.flatMap(({ message }) => (message ? `${message.role} ${textOf(message.blocks)}` : [])),
  );

test("opening and leaving adds no turn", () => {
  const text = lines(user("2", "<command-name>/exit</command-name>"), { type: "last-prompt" });
  expect(turnsOf(copied, [{ text, isCopy: true }])).toEqual([]);
});

test("a session begun by /clear follows a clear, and a fork of one repeats nothing", () => {
  const files = [
    { isCopy: true, text: lines(user("2", "plum"), reply("3", "a")) },
    { isCopy: false, text: lines(user("1", "old"), user("2", "plum"), reply("3", "a"), user("4", "forked")) },
    { isCopy: false, text: lines(user("5", "fig"), reply("6", "b")) },
  ];
  expect(said(turnsOf(copied, files))).toEqual([
    ["user plum", "assistant a"],
    ["user forked"],
    ["clear ", "user fig", "assistant b"],
  ]);
});

test("what was typed in mid-turn is a message, a reply in parts counts once, and damage costs only its line", () => {
  const typed = { type: "attachment", uuid: "4", attachment: { type: "queued_command", prompt: "also" } };
  const text = `\ufeff${lines(user("2", "plum"), reply("3", "a"))}{"torn\r\n\r\n${lines(typed, reply("5", "b"))}`;
  const turns = turnsOf(copied, [{ text, isCopy: true }]);
  expect(said(turns)).toEqual([["user plum", "assistant a", "user also", "assistant b"]]);
  expect(turns[0].requests).toMatchObject([{ model: "claude/x", tokens: { outputTokens: 5 } }]);
});

test("a prompt replaces the first one that its parent leaves behind, and none after a summary or a lost line", () => {
  const after = (parentUuid, record) => ({ ...record, parentUuid });
  const text = lines(
    after("1", reply("2", "a")),
    after("2", user("3", "plum")),
    after("3", reply("4", "b")),
    after("2", { type: "attachment", uuid: "5" }),
    after("5", user("6", "pear")),
    after("lost", user("7", "fig")),
    after(null, { type: "system", subtype: "compact_boundary", uuid: "8" }),
    after("8", { ...user("9", "So far"), isCompactSummary: true }),
    after("9", user("10", "lime")),
    after(null, user("11", "anew")),
  );
  const turns = turnsOf(copied, [{ text, isCopy: true }]);
  expect(turns.map(({ replaces }) => replaces ?? "")).toEqual(["", "", "3", "", "", "1"]);
  expect(JSON.parse(turns[2].entries[1].native.json).parentUuid).toBe("2");
});

test("a subagent's requests count in the turn in which it replied, unless they came with the copy", () => {
  const at = (record, minute) => ({ ...record, timestamp: `2026-03-01T10:0${minute}:00.000Z` });
  const text = lines(at(user("2", "plum"), 2), at(user("3", "fig"), 4));
  const turns = turnsOf(
    copied,
    [{ text, isCopy: true }],
    [1, 3].map((minute) => lines(at(reply("4", "a"), minute))),
  );
  expect(turns.map(({ requests }) => requests.map(({ main }) => main))).toEqual([[false], []]);
});
