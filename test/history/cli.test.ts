import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install } from "../harness/index.ts";
import { claudeSession, fixtures, save } from "./transcripts.ts";

test("a new user previews, imports, searches, exports and undoes", { timeout: 120_000 }, async () => {
  const it = await install();
  const run = async (...args) => (await it.cli(args)).stdout;
  cpSync(fixtures, join(it.home, ".claude/projects/-bakery"), { recursive: true });

  const preview = await it.cli(["import"]);
  expect(preview.stdout).toMatch(/1 +\d KB +\/home\/me\/bakery \(missing\).*Found 2 transcripts from 2 folders/s);
  expect(preview.stderr).toContain("Add --yes");
  const imported = await run("import", "--yes");
  expect(imported).toContain("Imported 2 chats from 2 files.");

  const [chatId, hit] = /^(\w+) .*\n {2}(.*)/.exec(await run("search", "cafe", "--project", "bakery")).slice(1);
  expect(hit).toBe("Why does the «café» till show 2.4999 for a croissant?");
  expect(await run("search", "--force", "-rf", "--author", "user", "--program", "codex")).toBe("Nothing matches.\n");
  expect((await it.cli(["search", "cafe", "--projet", "bakery"])).stderr).toContain("Did you mean --project?");
  await run("export", chatId, "-o", "chat.html");
  expect(readFileSync(join(it.home, "chat.html"), "utf8")).toContain("<title>Round the croissant prices</title>");
  expect(await run("imports", "undo", /imports undo (\w+)/.exec(imported)[1])).toBe("Erased 2 chats.\n");
});

test("Ctrl-C cancels the import in the server", async () => {
  const it = await install();
  const session = claudeSession();
  for (let turn = 0; turn < 30_000; turn++) session.exchange("question", "answer");
  save(it.home, "long.jsonl", session);
  const running = it.cli(["import", "long.jsonl"]);
  await expect.poll(() => running.output.stderr).toContain("Ctrl-C cancels");
  running.child.kill("SIGINT");
  expect(await running).toMatchObject({ code: 3, stdout: expect.stringContaining("was cancelled after 0 chats") });
  expect((await it.get("/api/imports")).items).toMatchObject([{ status: "cancelled" }]);
});
