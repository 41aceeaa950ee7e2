import { expect, test } from "vitest";
import { install, other } from "../harness/index.ts";
import { claudeSession, importPath, save } from "./transcripts.ts";

test("an undo keeps and names every chat that the user touched, and erases the rest", async () => {
  const it = await install({ config: { defaultModel: other } });
  const [cwd, folder, elsewhere] = [it.folder(), it.folder(), await it.project()];
  const path = (chat, rest = "") => `/api/chats/${chat.id}${rest}`;
  const touches = [
    ["renamed", (chat) => it.patch(path(chat), { title: "Mine" })],
    ["starred", (chat) => it.patch(path(chat), { starred: true })],
    ["archived", (chat) => it.patch(path(chat), { archived: true })],
    ["given a setting", (chat) => it.patch(path(chat), { thinking: "high" })],
    ["given a setting", (chat) => it.patch(path(chat), { permissions: "plan" })],
    ["given a setting", (chat) => it.patch(path(chat), { model: other })],
    ["moved", (chat) => it.post(path(chat, "/move"), { projectId: elsewhere.id })],
    ["moved", (chat) => it.post(path(chat, "/promote"), { name: "Promoted" })],
    ["forked", (chat) => it.post(path(chat, "/fork"), { afterEntry: null })],
    ["rewound", (chat) => it.post(path(chat, "/rewind"), { afterEntry: null })],
    ["given a draft", (chat) => it.request("PUT", "/api/drafts/laptop", { chatIds: [chat.id, "erased long ago"] })],
  ];
  const untouched = ["read", "grown", "cleared", "trashed"];
  const sessions = {};
  for (const name of [...touches.keys(), ...untouched]) {
    sessions[name] = claudeSession({ cwd }).exchange(`${name}`, "ok");
    save(folder, `${name}`, sessions[name]);
  }
  const { id, chats } = await importPath(it, folder);
  const chatOf = (name) => chats.find(({ title }) => title === `${name}`);
  for (const [index, [, touch]] of touches.entries()) await touch(chatOf(index));
  await it.patch(path(chatOf("read")), { unread: false });
  await it.delete(path(chatOf("trashed")));
  for (const chatIds of [[chatOf("cleared").id], []]) await it.request("PUT", "/api/drafts/phone", { chatIds });
  sessions.grown.exchange("more", "ok").records.push({ type: "custom-title", customTitle: "Named elsewhere" });
  expect((await importPath(it, save(folder, "grown", sessions.grown))).skipped).toMatchObject([{ kind: "appended" }]);

  const { kept } = await it.delete(`/api/imports/${id}`);
  expect(Object.fromEntries(kept.map(({ id, reason }) => [id, reason]))).toEqual(
    Object.fromEntries(touches.map(([word], index) => [chatOf(index).id, `It was ${word} since.`])),
  );
  for (const name of untouched) expect((await it.request("GET", path(chatOf(name)))).status).toBe(404);
  for (const chat of kept) expect(await it.get(path(chat))).toMatchObject({ trashedAt: null });
});

test("an undo keeps and names every project that the user touched, and deletes the rest", async () => {
  const it = await install();
  const folder = it.folder();
  const change = (changes) => (id) => it.patch(`/api/projects/${id}`, changes);
  const touches = [
    ["It was renamed since.", change({ name: "Mine" })],
    ["It was given an MCP server since.", change({ mcpServers: { notes: { command: "notes" } } })],
    ["It was given a pinned file since.", change({ pinnedFiles: ["README.md"] })],
    ["It was given another folder since.", change({ path: it.folder() })],
    ["It was given a setting since.", change({ denyRules: ["Read(./.env)"] })],
    ["It was given a setting since.", (id) => it.patch(`/api/projects/${id}/curator`, { quietMinutes: 7 })],
    ["It was given a setting since.", (id) => it.patch(`/api/projects/${id}/self-driving`, { enabled: true })],
    ["It was given a budget since.", (id) => it.patch(`/api/budget?projectId=${id}`, { dayUsd: 3 })],
    ["It was given a token since.", (id) => it.post("/api/tokens", { name: "ci", projectIds: [id] })],
    [
      "It was given a trigger since.",
      (id) => it.post(`/api/projects/${id}/triggers`, { name: "n", prompt: "p", webhook: true }),
    ],
    ["It still holds chats.", (id) => it.chat({ id })],
  ];
  for (const name of [...touches.keys(), "untouched"])
    save(folder, `${name}`, claudeSession({ cwd: `/gone/${name}` }).exchange("hello", "ok"));
  const { id } = await importPath(it, folder);
  const { items } = await it.get("/api/projects");
  const idOf = (index) => items.find(({ name }) => name === `${index}`).id;
  for (const [index, [, touch]] of touches.entries()) await touch(idOf(index));

  const { stdout } = await it.cli(["imports", "undo", id]);
  expect(stdout).toContain("Mine: It was renamed since.");
  const { keptProjects } = await it.get(`/api/imports/${id}`);
  expect(Object.fromEntries(keptProjects.map(({ id, reason }) => [id, reason]))).toEqual(
    Object.fromEntries(touches.map(([reason], index) => [idOf(index), reason])),
  );
  expect((await it.get("/api/projects")).items).toHaveLength(touches.length);
});
