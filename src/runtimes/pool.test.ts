import { expect, test } from "vitest";
import { Pool } from "./pool.ts";

function poolOf(capacity) {
  const [pool, closed] = [new Pool(capacity, 60_000), []];
  const member = (name, isTentative) => ({ hasTasks: false, isTentative, close: async () => void closed.push(name) });
  return { pool, closed, member, add: (...given) => pool.claimSpare(member(...given), 60_000) !== null };
}

test("a chat that was only opened closes no other chat's agent", () => {
  const { add, closed } = poolOf(1);
  expect([add("typed in"), add("opened", true), closed]).toEqual([true, false, []]);
});

test("paging through chats leaves two processes, and those give way first", async () => {
  const { pool, member, add, closed } = poolOf(4);
  add("warm");
  for (const name of "abc") add(name, true);
  expect(closed).toEqual(["a"]);
  add("typed in");
  add("typed in too");
  await pool.claim(member("turn"), new AbortController().signal);
  expect(closed).toEqual(["a", "b", "c"]);
});
