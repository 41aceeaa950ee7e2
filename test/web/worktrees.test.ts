import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { other } from "../harness/index.ts";
import { git, repository } from "../projects/repositories.ts";
import { button, flawsOf, log, send, sharedWeb, sidebar, textOf } from "./app.ts";

const web = sharedWeb({ config: { defaultModel: other } });

test("a chat starts in a worktree on the chosen branch, shows its setup live, and runs a failed one again", async () => {
  const t = web.it;
  const path = repository(t);
  git(t, path, "branch", "release");
  const gate = join(t.root, "gate");
  const setupCommand = `echo $((6*7)) packages; until [ -e ${gate} ]; do sleep 0.02; done; [ -e tried ] || ! touch tried`;
  const project = await t.project({ path, setupCommand, startInWorktree: true });
  const chat = await t.chat(project, { worktree: false });
  const page = await web.open(`/chats/${chat.id}`);
  await page.getByLabel("Base branch").selectOption("release");
  await send(page, "Hello");
  const setup = page.getByRole("region", { name: "Setup" });
  await textOf(setup).toContain("42 packages");
  await (await sidebar(page)).getByRole("img", { name: /^throughline\/\w+, level with release$/ }).waitFor();

  writeFileSync(gate, "");
  await log(page).locator("footer").waitFor();
  await textOf(log(page)).toContain("setup failed. It exited with code 1.");
  expect(await flawsOf(page)).toEqual([]);
  await button(setup, "Run again").click();
  await textOf(setup).toContain("The worktree is set up.");
});
