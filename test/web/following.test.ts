import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installedBinaries } from "../../src/runtimes/claude/config.ts";
import { runCli } from "../harness/cli.ts";
import { other } from "../harness/index.ts";
import { piFile } from "../history/agents.ts";
import { claudeSession, fixtures, save } from "../history/transcripts.ts";
import { button, flawsOf, log, say, sharedWeb, textOf } from "./app.ts";

const web = sharedWeb();

test("the welcome leads to a chat in two clicks, and a session of Claude Code appears, grows and goes on elsewhere", async () => {
  const { it } = web;
  cpSync(join(fixtures, "codex.jsonl"), join(it.home, ".codex/sessions/rollout.jsonl"));
  cpSync(piFile(), join(it.home, ".pi/agent/sessions/shop/session.jsonl"));
  const page = await web.open("/");
  await page.getByText("Found 2 chats from 2 programs").waitFor();
  await button(page, "Import and follow").click();
  await page.getByRole("region", { name: "Running" }).getByRole("link").first().click();
  await log(page).getByRole("article").first().waitFor();

  const cwd = it.folder();
  const claude = (...args) =>
    runCli([installedBinaries()[0], "--model", "claude-sonnet-4-5", "--print"], args, { cwd, env: it.env });
  await claude("Codeword-plum");
  const row = page.getByRole("navigation", { name: "Sidebar" }).getByRole("link", { name: /Codeword-plum/ });
  await row.getByRole("img", { name: "Running in a terminal" }).waitFor();
  await row.click();
  await textOf(log(page)).toContain("Codeword-plum");
  await claude("--continue", "Codeword-pear");
  await textOf(log(page)).toMatch(/You said:.*Codeword-pear/s);

  await it.patch(`/api/chats/${page.url().split("/").at(-1)}`, { model: other });
  await button(page, /^Model:.*scripted/).waitFor();
  await say(page, "Codeword-fig");
  expect([it.lastRequest.model, it.refusals()]).toEqual(["scripted", []]);
  expect(it.lastRequest.text).toMatch(/plum.*pear.*fig/s);
  await claude("--continue", "Codeword-kiwi");
  await page.getByText("This chat went on both here and in Claude Code.").waitFor();
  await button(page, "2 branches").waitFor();
  expect(await log(page).textContent()).not.toContain("kiwi");
  expect(await flawsOf(page)).toEqual([]);
});

test("whoever reads further up keeps their place while a session grows", async () => {
  await web.it.request("PUT", "/api/following", { enabled: true });
  const session = claudeSession();
  for (let turn = 0; turn < 40; turn++) session.exchange(`question ${turn}.`, "answer");
  save(web.it.home, ".claude/projects/shop/long.jsonl", session);
  const page = await web.open("/");
  await page
    .getByRole("region", { name: "Running" })
    .getByRole("link", { name: /question 0/ })
    .click();
  await button(page, "Load earlier messages").dispatchEvent("click");
  await textOf(log(page)).toContain("question 0.");
  save(web.it.home, ".claude/projects/shop/long.jsonl", session.exchange("newest", "answer"));
  await textOf(log(page)).toContain("newest");
  expect(await log(page).textContent()).toContain("question 0.");
});
