import { expect, test } from "vitest";
import { install, other } from "../harness/index.ts";
import { calls, courseOf } from "./clients.ts";

test("tokens, budgets and self-driving are set from the terminal, and `show` says who started a turn", async () => {
  const t = await install({ config: { defaultModel: other } });
  const chat = await t.chat(await t.project({ name: "Orchard" }));
  const [made, budget, driving, bad, unclear] = await Promise.all([
    t.cli(["tokens", "add", "Robot", "--project", "Orchard"]),
    t.cli(["budget", "set", "-p", "Orchard", "--day", "2,50", "--turn", "none"]),
    t.cli(["self-driving", "Orchard", "on", "--max-children", "3"]),
    t.cli(["budget", "set", "--day", "lots"]),
    t.cli(["self-driving", "Orchard", "--max-usd", "1,500"]),
  ]);
  expect(budget.stdout).toMatch(/turn +none\nday +\$2\.50 /);
  expect(driving.stdout).toContain("is on in Orchard.\nCaps of each root run: depth 2, 3 children");
  expect(bad.stderr).toContain("Give a number above zero");
  expect(unclear.stderr).toContain("Does 1,500 mean 1.5 or 1500?");

  t.api.next(calls(["create_chat", { text: "Count pears" }]));
  await t.cli(["send", "--chat", chat.id, "Delegate"], { env: { THROUGHLINE_TOKEN: made.stdout.trim() } });
  await courseOf(t, chat).toEqual(["token done", "child done"]);
  const [shown, family] = await Promise.all([
    t.cli(["show", chat.id]),
    t.cli(["family", chat.id]),
    t.cli(["tokens", "revoke", "Robot"]),
  ]);
  expect(shown.stdout).toMatch(/Started by the token “Robot”.*No price is known.*child chat “Count pears”/s);
  expect(family.stdout).toContain("· Count pears");
  expect((await t.get("/api/tokens")).items).toEqual([]);
});
