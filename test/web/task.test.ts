import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, other, timesSent } from "../harness/index.ts";
import { git, read, repository } from "../projects/repositories.ts";
import { button, devices, flawsOf, log, send, sharedWeb, textOf } from "./app.ts";

const web = sharedWeb({ config: { defaultModel: other }, serviceWorker: true });

test.each(devices)(
  "on a %s, a task goes from a new worktree through review and tests to a merge",
  async (name, device) => {
    const t = web.it;
    const path = repository(t, { "sum.txt": "1\n", ".gitignore": "node_modules\n" });
    git(t, path, "branch", "release");
    const gate = join(t.root, name);
    // The setup fails the first time.
    const setupCommand = `echo $((6*7)) packages; until [ -e ${gate} ]; do sleep 0.02; done; ! mkdir node_modules && touch node_modules/sum`;
    const runCommands = [{ name: "test", command: "echo The sum is $(cat sum.txt)" }];
    const project = await t.project({ path, setupCommand, runCommands, startInWorktree: true });
    const { id } = await t.chat(project, { worktree: false });
    const page = await web.open(`/chats/${id}`, device);
    const [panel, setup] = ["Panel", "Setup"].map((name) => page.getByRole("region", { name }));
    const show = async (tab) => {
      if (!(await panel.isVisible())) await page.getByRole("link", { name: "Review", exact: true }).click();
      await panel.getByRole("link", { name: tab, exact: true }).click();
    };
    const turnsEnded = (count) =>
      log(page)
        .locator("footer")
        .nth(count - 1)
        .waitFor();

    await page.getByLabel("Base branch").selectOption("release");
    t.api.next(bash("echo 2 > sum.txt"), "Fixed.");
    await send(page, "Fix the sum");
    await textOf(setup).toContain("42 packages");
    if (name === "desktop")
      await page
        .getByRole("img", { name: /^throughline\/\w+, level with release$/ })
        .first()
        .waitFor();
    t.folder({ [name]: "" }, t.root);
    await turnsEnded(1);
    await textOf(log(page)).toContain("setup failed. It exited with code 1.");
    await button(setup, "Run again").click();
    await textOf(setup).toContain("The worktree is set up.");

    await show("Review");
    await panel.locator('[data-line="new:1"]').click();
    await page.getByRole("textbox", { name: "Comment" }).fill("Make it 3");
    t.api.next(bash("echo 3 > sum.txt"), "Changed.");
    await button(page, "Send 1 comment").click();
    await turnsEnded(2);
    expect(timesSent(t.lastRequest, "+2\n```\nMake it 3")).toBe(1);

    await show("Run");
    await button(panel, "Run test").click();
    await textOf(panel).toMatch(/The sum is 3.*Succeeded/s);

    git(t, path, "switch", "release");
    await show("Merge");
    await button(panel, "Merge into release").waitFor();
    expect(await flawsOf(page)).toEqual([]);
    await button(panel, "Merge into release").click();
    const { worktree } = await t.get(`/api/chats/${id}`);
    await button(panel, "Archive and remove the worktree").click();
    await page.getByText("The chat is archived").waitFor();
    expect([read(path, "sum.txt"), git(t, path, "log", "--format=%s")]).toEqual(["3\n", "Fix the sum\nFirst"]);
    expect([existsSync(worktree), existsSync(`${worktree}-kept`)]).toEqual([false, false]);
  },
);
