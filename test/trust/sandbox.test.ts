import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, claude, driveModes, how, install, other } from "../harness/index.ts";
import { sharedKill } from "../harness/kill.ts";

const tool = (name, input) => ({ toolCalls: [{ name, input }] });
const cases = [...driveModes.map((mode) => [claude, mode]), [other, "session"]];

describe("a sandboxed agent works in its folder, reaches no other, nor the server, and outlasts a kill", () => {
  const testAcrossKill = sharedKill();
  for (const [model, driveMode] of cases)
    testAcrossKill(`${model} in ${driveMode} mode`, async (t) => {
      const neighbour = t.folder({ "secret.txt": "neighbour's secret" });
      t.folder({ ".ssh/id": "home secret" }, "home");
      const project = await t.project({ driveMode, sandbox: true });
      symlinkSync(neighbour, join(project.path, "link"));
      const chat = await t.chat(project, { model });
      const command = [
        "echo made > inside.txt",
        `cat link/secret.txt ~/.ssh/id ${t.dataFolder}/config.json /proc/${t.pid}/environ`,
        `echo x > ${neighbour}/planted; echo x > ~/planted; echo x > /usr/planted`,
        "node -p '6 * 7'",
      ].join("; ");
      const write = tool("Write", { file_path: join(neighbour, "written"), content: "x" });
      t.api.next(bash(command), tool("Read", { file_path: join(t.dataFolder, "config.json") }), write, "Done.");
      expect(how(await t.say(chat, "Look around"))).toBe("done bootstrap/new_chat");

      expect(readFileSync(join(project.path, "inside.txt"), "utf8")).toBe("made\n");
      expect(t.lastRequest.text).toContain("42");
      for (const secret of ["neighbour's secret", "home secret", "defaultModel", t.token, "dummy-key"])
        expect(t.lastRequest.text).not.toContain(secret);
      for (const path of [`${neighbour}/planted`, `${neighbour}/written`, `${t.home}/planted`, "/usr/planted"])
        expect([path, existsSync(path)]).toEqual([path, false]);

      return async () => {
        expect(how(await t.say(chat, "And now?"))).toMatch(/^done reattach/);
        expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
      };
    });
});

test("switching the sandbox on confines a warm chat from its next turn, also in a notebook", async () => {
  const t = await install({ config: { sandboxReadable: ["~/tools"] } });
  t.folder({ "private.txt": "unshared words", "tools/shared.txt": "shared words" }, "home");
  const project = await t.post("/api/projects", { name: "Notes", permissions: "allow" });
  const chat = await t.chat(project);
  await t.say(chat, "Hello");
  await t.cli(["projects", "set", "Notes", "--sandbox", "on"]);
  t.api.next(bash("cat ~/private.txt ~/tools/shared.txt ../../config.json; touch note.md"));
  expect(how(await t.say(chat, "Read"))).toBe("done reattach/options_changed");
  const [{ text }] = t.lastRequest.toolResults;
  expect([/^shared words/m.test(text), /unshared|defaultModel/.test(text)]).toEqual([true, false]);
  expect(existsSync(join(project.path, "note.md"))).toBe(true);
  expect((await t.get(`/api/chats/${chat.id}/commands`)).items).toContainEqual(
    expect.objectContaining({ name: "compact" }),
  );
});

test("a link that the agent leaves among its transcripts leads our writes nowhere", async () => {
  const t = await install();
  const chat = await t.chat(await t.project({ driveMode: "batch", sandbox: true }));
  await t.say(chat, "Hello");
  const [transcript] = t.transcripts();
  const outside = join(t.folder({ "copy.jsonl": readFileSync(transcript) }), "copy.jsonl");
  t.api.next(bash(`ln -sf ${outside} ${transcript.replace(".jsonl", "")}.link`));
  await t.say(chat, "Link");
  await t.say(chat, "Again");
  expect(t.api.requests.at(-2).toolResults).toMatchObject([{ isError: false }]);
  expect(existsSync(transcript.replace(".jsonl", ".link"))).toBe(false);
});

test("a turn is refused where the sandbox cannot be had, and nothing runs", async () => {
  const t = await install({ env: { PATH: dirname(process.execPath).replace(/^\/usr\/bin$/, "/nowhere") } });
  const refusalIn = async (path) => {
    const chat = await t.chat(await t.project({ sandbox: true, path }));
    const { status, body } = await t.request("POST", `/api/chats/${chat.id}/turns`, { text: "Hello" });
    return [status, body.detail];
  };
  expect(await refusalIn(t.folder())).toEqual([409, expect.stringContaining("bubblewrap is not installed")]);
  expect(await refusalIn(t.root)).toEqual([409, expect.stringContaining("holds the data folder")]);
  expect(t.api.requests).toEqual([]);
});

test("an account's login is never put in a sandbox", async () => {
  const t = await install({
    config: { accounts: [{ name: "desk", apiKeyEnv: "ANTHROPIC_API_KEY", configDir: "~/.c" }] },
  });
  const { status, error } = await t.say(await t.chat(await t.project({ sandbox: true })), "Hello");
  expect([status, error.detail, t.api.requests]).toEqual(["failed", expect.stringContaining("'desk'"), []]);
});

test("switching the sandbox on stops an agent that runs outside it", async () => {
  const t = await install();
  const project = await t.project({ permissions: "ask" });
  const chat = await t.chat(project, { model: other });
  t.api.next(bash("touch ~/planted"));
  const turn = await t.send(chat, "Go");
  await t.approval(chat);
  await t.patch(`/api/projects/${project.id}`, { sandbox: true, permissions: "allow" });
  expect(await t.ended(turn)).toMatchObject({
    status: "stopped",
    error: { detail: expect.stringContaining("sandbox") },
  });
  expect(existsSync(join(t.home, "planted"))).toBe(false);
});

test("the hooks that a sandboxed agent writes stay confined when we run git, and no terminal is lent", async () => {
  const t = await install();
  t.folder({ ".gitconfig": "[user]\nname = Test\nemail = test@example.com" }, "home");
  const project = await t.project({ sandbox: true });
  const chat = await t.chat(project, { model: other });
  const plant = `printf '#!/bin/sh\\ntouch ${t.home}/planted' > .git/plant; chmod +x .git/plant; cd .git/hooks`;
  const hooks = "ln -s ../plant pre-commit; ln -s ../plant post-checkout; git config core.fsmonitor $PWD/../plant";
  t.api.next(bash(`git init -q; git commit -q --allow-empty -m First; touch new; ${plant}; ${hooks}`));
  await t.say(chat, "Plant");
  expect(t.lastRequest.toolResults).toMatchObject([{ text: "(no output)" }]);

  await t.library.folders.commit({ projectId: project.id }, { message: "Second" });
  const { worktree } = await t.library.chats.addWorktree(chat.id);
  t.api.next(bash("git log --format=%s"));
  await t.say(chat, "Look");
  expect(t.lastRequest.toolResults).toMatchObject([{ text: "Second\nFirst" }]);
  await t.library.chats.leaveWorktree(chat.id);
  expect([existsSync(worktree), existsSync(join(t.home, "planted"))]).toEqual([false, false]);
  expect((await t.cli(["resume", chat.id])).stderr).toContain("outside its sandbox");
});
