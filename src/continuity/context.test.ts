import { expect, test } from "vitest";
import { type Message, textMessage, textOf } from "../chat/message.ts";
import { contextOf } from "./context.ts";
import { entriesOf } from "./histories.fixture.ts";

function seenBy(model: string, ...messages: Message[]): string[] {
  return contextOf(entriesOf([messages]), (onlyFor) => onlyFor === model).map(({ message }) => textOf(message.blocks));
}

const user = (text: string): Message => textMessage("user", text);

test("a clear hides all before it, and a notice is never seen", () => {
  const clear: Message = { role: "clear", blocks: [] };
  expect(seenBy("a", user("old"), clear, textMessage("notice", "shown"), user("new"))).toEqual(["new"]);
});

test("a summary stands in for what it covers, for the model that needed it", () => {
  const branch = [user("old"), user("kept"), { ...textMessage("summary", "gist"), keepFrom: "0.1", onlyFor: "small" }];
  expect(seenBy("small", ...branch)).toEqual(["gist", "kept"]);
  expect(seenBy("large", ...branch)).toEqual(["old", "kept"]);
});

test("a summary may keep the history from a command, which stays hidden", () => {
  const summary = { ...textMessage("summary", "gist"), keepFrom: "0.1" };
  expect(seenBy("a", user("old"), user("/compact"), summary, user("new"))).toEqual(["gist", "new"]);
});

test.each(["/compact", "/compact keep the tests", "/clear\n", "<command-name>/clear</command-name>"])(
  "the command %j reaches no model",
  (text) => {
    expect(seenBy("a", user(text))).toEqual([]);
  },
);

test("text that only looks like a command is kept", () => {
  const messages = [user("/clearance/a.ts is broken"), user("Try /compact"), textMessage("assistant", "/clear")];
  expect(seenBy("a", ...messages)).toHaveLength(3);
});
