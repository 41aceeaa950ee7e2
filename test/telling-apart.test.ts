import { expect, test } from "vitest";
import { install, other } from "./harness/index.ts";
import { claudeSession, importPath, save } from "./history/transcripts.ts";

test("projects in folders of one name get names of their own, and an undo still takes the imported ones", async () => {
  const it = await install();
  const folder = it.folder();
  for (const client of ["acme", "globex"])
    save(folder, client, claudeSession({ cwd: `/gone/${client}/cwd` }).exchange(client, "ok"));
  const { id } = await importPath(it, folder);
  await it.post("/api/projects", { path: it.folder({}, "mine/cwd") });
  const names = async () => (await it.get("/api/projects")).items.map(({ name }) => name).sort();
  expect(await names()).toEqual(["cwd (acme)", "cwd (globex)", "cwd (mine)"]);
  await it.delete(`/api/imports/${id}`);
  expect(await names()).toEqual(["cwd (mine)"]);
});

test("forks are numbered, and one of them can be erased alone", async () => {
  const it = await install();
  const chat = await it.chat(await it.project());
  const turn = await it.say(chat, "Plan", { model: other });
  const fork = ({ id }) => it.post(`/api/chats/${id}/fork`, { afterTurn: turn.id });
  const first = await fork(chat);
  const forks = [first, await fork(chat), await fork(first)];
  expect(forks.map(({ title }) => title)).toEqual(["Plan (fork)", "Plan (fork 2)", "Plan (fork 3)"]);

  for (const { id } of forks.slice(0, 2)) await it.delete(`/api/chats/${id}`);
  expect((await it.cli(["chats", "erase", first.id, "--yes"])).stdout).toContain("Erased 1 chat");
  expect((await it.get("/api/chats?view=trash")).items).toMatchObject([{ title: "Plan (fork 2)" }]);
});
