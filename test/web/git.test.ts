import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { other } from "../harness/index.ts";
import { git, read, repository } from "../projects/repositories.ts";
import { button, countOf, flawsOf, sharedWeb, textOf } from "./app.ts";

const web = sharedWeb({ config: { defaultModel: other } });

test("Review names a merge and its open conflict, and commits no line that it has not shown", async () => {
  const t = web.it;
  const path = repository(t, { "a.txt": "one\n" });
  for (const branch of ["side", "work"]) {
    git(t, path, "switch", "--create", branch, "main");
    t.folder({ "a.txt": `${branch}\n` }, path);
    git(t, path, "commit", "--all", `--message=${branch}`);
  }
  expect(() => git(t, path, "merge", "side")).toThrow();
  const page = await web.open(`/chats/${(await t.chat(await t.project({ path }))).id}`);
  await page.getByRole("link", { name: "Review" }).click();
  await page.getByLabel("Changes to show").selectOption("uncommitted");
  await page.getByLabel("Commit message").fill("Merged");
  await textOf(page.getByRole("main")).toContain("middle of a merge. A conflict is still open in a.txt");
  expect(await button(page, "Commit 1 file").isDisabled()).toBe(true);

  t.folder({ "a.txt": "both\n" }, path);
  await page.reload();
  await page.getByLabel("Commit message").fill("Merged");
  appendFileSync(join(path, "a.txt"), "unseen\n");
  await button(page, "Commit 1 file").click();
  await textOf(page.getByRole("main")).toMatch(/unseen.*Nothing was committed/s);
  expect(await flawsOf(page)).toEqual([]);
  await button(page, "Commit 1 file").click();
  await textOf(page.getByRole("main")).toContain("Nothing to commit");
  expect(git(t, path, "log", "-1", "--merges", "--format=%s")).toBe("Merged");
});

test("the dialog of a promotion lists what comes and what stays, and the result says where that is", async () => {
  const t = web.it;
  const project = await t.project({ path: repository(t, { ".gitignore": ".env\ndata\n" }) });
  await t.library.budgets.change(project.id, { dayUsd: 5 });
  const { id, worktree } = await t.post(`/api/chats/${(await t.chat(project)).id}/worktree`, {});
  t.folder({ ".env": "KEY=1\n", "data/run.csv": "1,2\n" }, worktree);
  const page = await web.open(`/chats/${id}`);
  const section = (name) => page.getByRole("dialog").getByRole("region", { name });
  await button(page, "Chat actions").click();
  await page.getByRole("menuitem", { name: "Move to another project" }).click();
  await textOf(section("Stays")).toMatch(/kept in .*-kept.*\.env.*data\/run\.csv/s);
  await button(page, "Cancel").click();

  await button(page, "Chat actions").click();
  await page.getByRole("menuitem", { name: "Promote to a project" }).click();
  await textOf(section("Comes along")).toMatch(/\.env.*data\/run\.csv.*\$5\.00 a day/s);
  const path = t.folder({ ".env": "MINE=1\n" });
  await page.getByLabel("Project name").fill("Its own");
  await page.getByLabel("Folder", { exact: true }).fill(path);
  await textOf(section("Stays")).toContain(".env");
  expect(await flawsOf(page)).toEqual([]);
  await button(page, "Promote").click();
  await countOf(page.getByText(`Files were kept in ${worktree}-kept`)).toBe(1);
  expect([read(path, "data/run.csv"), read(`${worktree}-kept`, ".env")]).toEqual(["1,2\n", "KEY=1\n"]);
});
