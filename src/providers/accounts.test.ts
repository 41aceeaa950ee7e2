import { expect, test } from "vitest";
import { Accounts } from "./accounts.ts";

test("a wait for an account ends at once if a block was cleared just before it began", { timeout: 5000 }, async () => {
  const accounts = new Accounts(null, []);
  const wait = accounts.watchBlocks();
  accounts.lookAgain();
  const inAnHour = new Date(Date.now() + 3_600_000).toISOString();
  await expect(wait(inAnHour, new AbortController().signal)).resolves.toBeUndefined();
});
