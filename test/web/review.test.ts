import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { other, timesSent } from "../harness/index.ts";
import { git, read, repository, run } from "../projects/repositories.ts";
import { button, countOf, flawsOf, sharedWeb, textOf, visit } from "./app.ts";

const web = sharedWeb({ config: { defaultModel: other } });

test("comments keep their lines and their focus while the agent works, and are sent as one prompt", async () => {
  const t = web.it;
  const project = await t.project({ path: t.folder({ "b.txt": "old\n" }) });
  const chat = await t.chat(project);
  await run(t, chat, "echo new > b.txt; seq 101 180 > a.txt");
  const page = await web.open(`/chats/${chat.id}/review`);
  const line = (number) => page.getByRole("group", { name: "Lines of a.txt" }).locator(`[data-line="new:${number}"]`);
  const comment = page.getByRole("textbox", { name: "Comment" });
  await line(40).dragTo(line(42));
  await page.keyboard.type("Half");
  const { y } = await comment.boundingBox();

  await run(t, chat, "seq 91 180 > a.txt");
  await page.getByText("On lines 50-52").waitFor();
  await page.keyboard.type(" typed");
  expect([await comment.inputValue(), (await comment.boundingBox()).y]).toEqual(["Half typed", y]);
  await button(page, "Viewed a.txt").click();
  await page.getByRole("group", { name: "Lines of b.txt" }).press("Enter");
  await page.keyboard.type("Keep this");
  await button(page, "Revert b.txt").click();
  await page.getByText("Was on removed line 1 of b.txt").waitFor();
  await page.reload();
  await textOf(page.getByRole("region", { name: "Panel" })).toContain("1 of 1 viewed");
  expect([read(project.path, "b.txt"), await flawsOf(page)]).toEqual(["old\n", []]);
  await button(page, "Undo the revert").click();
  await page.getByText("On removed line 1").waitFor();

  t.api.next("Noted.");
  await button(page, "Send 2 comments").click();
  await page.getByRole("log").getByText("Noted.").waitFor();
  expect(timesSent(t.lastRequest, "lines 50-52:\n```diff\n+140\n+141\n+142\n```\nHalf typed")).toBe(1);
  await countOf(comment).toBe(0);
  await run(t, chat, "echo 181 >> a.txt");
  await expect.poll(() => button(page, "Viewed a.txt").getAttribute("aria-pressed")).toBe("false");

  await run(t, chat, "sed -i s/^150$/changed/ a.txt");
  await visit(
    page,
    `/chats/${chat.id}/review?turn=${(await t.get(`/api/chats/${chat.id}/checkpoints`)).items.at(-1).turnId}`,
  );
  await button(page, "Show lines above").click();
  await textOf(page.getByRole("group", { name: "Lines of a.txt" })).toMatch(/^ Show lines above37127.*56146@@/);
});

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
