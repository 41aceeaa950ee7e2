import fc from "fast-check";
import { expect, test } from "vitest";
import { applyEvent, emptyFeed } from "./state.ts";

const delta = (offset, text) => ({ type: "delta", turnId: "t", draftId: "d", kind: "text", offset, text });
const message = (id, entryId, replacesDrafts = []) => ({
  type: "message",
  id,
  message: { id: entryId },
  replacesDrafts,
});
const turn = (id, fields) => ({ type: "turn", id, turn: { id: "t", startedAt: "then", ...fields } });
const after = (...events) => events.reduce(applyEvent, emptyFeed);

test("a draft holds its text once, however often a reconnect replays it", () => {
  const steps = fc.array(fc.record({ token: fc.string({ minLength: 1 }), reconnects: fc.boolean() }), { minLength: 1 });
  fc.assert(
    fc.property(steps, (all) => {
      let text = "";
      const events = all.flatMap(({ token, reconnects }) => {
        const live = delta(text.length, token);
        text += token;
        return reconnects ? [delta(0, text), live] : [live];
      });
      expect(after(...events).drafts.map((draft) => draft.text)).toEqual([text]);
    }),
    { seed: 1 },
  );
});

test("a token that comes after a gap is not shown", () => {
  expect(after(delta(0, "ab"), delta(5, "f")).drafts[0].text).toBe("ab");
});

test("a token leaves all but the drafts as they were", () => {
  const before = after(turn(1, { status: "running" }), message(2, "a"));
  const { messages, turns, approvals } = applyEvent(before, delta(0, "x"));
  expect([messages === before.messages, turns === before.turns, approvals === before.approvals]).toEqual([
    true,
    true,
    true,
  ]);
});

test("a message takes the place of its draft, and is kept once", () => {
  const state = after(delta(0, "Hi"), message(1, "a", ["d"]), message(1, "a", ["d"]), message(2, "a"));
  expect(state).toMatchObject({ drafts: [], messages: [{ id: "a" }], lastEventId: 2 });
});

test("an event that is replayed does not undo a later one", () => {
  const started = turn(1, { status: "running" });
  expect(after(started, turn(2, { status: "done" }), started).turns.t.status).toBe("done");
});

test("the end of the running turn clears the drafts, and a cancelled queued turn does not", () => {
  expect(after(delta(0, "x"), turn(1, { status: "interrupted" })).drafts).toEqual([]);
  expect(after(delta(0, "x"), turn(1, { id: "queued", status: "stopped", startedAt: null })).drafts).toHaveLength(1);
});
