import { expect, test } from "vitest";
import { install, other } from "../harness/index.ts";
import { claudeSession, save } from "./transcripts.ts";

test("the counts of a preview, of its import and of the usage add up", async () => {
  const it = await install({
    config: { models: { [other]: { prices: { input: 1, output: 1, cacheRead: 1, cacheWrite: 1 } } } },
  });
  const folder = it.folder({ "notes.md": "notes" });
  const session = claudeSession().exchange("first", "ok");
  save(folder, "earlier copy", session.text());
  save(folder, "chat", session.exchange("second", "ok", { usage: { input_tokens: 9000, output_tokens: 900 } }));
  const [local, unanswered] = [claudeSession(), claudeSession()];
  local.user("<command-name>/model</command-name>");
  local.user("<local-command-stdout>Set model</local-command-stdout>");
  unanswered.user("<command-name>/init</command-name>");
  save(folder, "local command", local);
  save(folder, "unanswered command", unanswered);
  const say = async (...args) => (await it.cli(args)).stdout;

  expect(await say("import", folder, "--dry-run")).toContain("Found 3 transcripts");
  expect(await say("import", folder)).toContain(
    "Imported 2 chats from 5 files. Of 3 transcripts, 2 became chats and 1 only repeats a chat that is here. " +
      "Of the other files, 1 holds no conversation and 1 is of another kind.",
  );
  expect(await say("import", folder, "--dry-run")).toContain("3 transcripts were imported before.");

  await it.say(await it.chat(undefined, { model: other }), "hello");
  const [{ total, importedCostUsd }, { spentUsd }] = [await it.get("/api/stats"), await it.get("/api/budget")];
  expect(Math.min(importedCostUsd, spentUsd)).toBeGreaterThan(0);
  expect(importedCostUsd + spentUsd).toBeCloseTo(total.estimatedCostUsd, 9);
  expect(await say("stats")).toMatch(/new_chat +1 .*Imported, or never started +3 .*total +4 .*from imported chats/s);
});
