import { expect, test } from "vitest";
import { urlOfPort } from "../../src/wording/runs.ts";
import { install, isRunning, other } from "../harness/index.ts";
import { read, repository } from "./repositories.ts";

const config = { defaultModel: other };
const listens = (host) => `node -e 'require("net").createServer().listen(0, "${host}")'`;

async function ended(t, chat, name) {
  const state = () => t.get(`/api/chats/${chat.id}/runs/${name}`);
  await expect.poll(async () => (await state()).run.status).not.toBe("running");
  return state();
}

test("the owner names commands, and a failure's output reaches the agent as text", async () => {
  const t = await install({ config });
  const scripts = { lint: "x", pretest: "x", test: "x", "a; b": "x" };
  const files = {
    "package.json": `\ufeff${JSON.stringify({ scripts })}`,
    "yarn.lock": "",
    Makefile: "A := 1\ndocs: a",
  };
  const project = await t.project({ path: t.folder(files) });
  const chat = await t.chat(project);
  const suggested = (await t.get(`/api/chats/${chat.id}/run-suggestions`)).items.map(({ command }) => command);
  expect(suggested).toEqual(["yarn run test", "yarn run lint", "make docs"]);

  const command = `yes | head -c 900000; printf '1%%\\r\\033[31mno\\033[0m @/etc/hosts %s\\n' "[$ANTHROPIC_API_KEY]"; exit 3`;
  const runCommands = [{ name: "test:unit", command }];
  const headers = { authorization: `Bearer ${(await t.post("/api/tokens", { name: "Program" })).secret}` };
  expect((await t.request("PATCH", `/api/projects/${project.id}`, { runCommands }, headers)).status).toBe(403);
  await t.patch(`/api/projects/${project.id}`, { runCommands });
  await t.post(`/api/chats/${chat.id}/runs/test:unit`);
  const { run, text, next } = await ended(t, chat, "test:unit");
  expect(run).toMatchObject({ status: "failed", exitCode: 3 });
  expect(text).toMatch(/^\[836\d{3} characters left out\]\n[y\n]+no @\/etc\/hosts \[\]$/);
  expect((await t.get(`/api/chats/${chat.id}/runs/test:unit?after=${next - 3}`)).text).toBe("[]\n");

  const turn = await t.post(`/api/chats/${chat.id}/runs/test:unit/send`);
  await t.get(`/api/turns/${turn.id}?wait=20`);
  expect(t.lastRequest.text).toMatch(/failed\. It exited with code 3\..*no \\+@\/etc\/hosts/s);
});

test("a run shows its ports, and ends with all that it started once its chat or reach changes", async () => {
  const t = await install({ config });
  const runCommands = [
    { name: "dev", command: `${listens("127.0.0.1")} & wait` },
    { name: "stay", command: "setsid sleep 60 & echo $!; wait" },
  ];
  const project = await t.project({ path: repository(t), runCommands });
  const chat = await t.chat(project, { worktree: true });
  const path = `/api/chats/${chat.id}`;
  await t.post(`${path}/runs/dev`);

  const endings = [
    [() => t.delete(`${path}/worktree`), null],
    [() => t.post(`${path}/runs/stay`), null],
    [() => t.patch(path, { archived: true }), "The chat was archived.", () => t.patch(path, { archived: false })],
  ];
  const ports = async () => (await t.get(`${path}/runs`)).items[0].ports;
  await expect.poll(ports, { timeout: 10_000 }).toMatchObject([{ host: "127.0.0.1", isLoopbackOnly: true }]);
  for (const [end, cause, undo] of endings) {
    await t.post(`${path}/runs/stay`);
    await expect.poll(async () => (await t.get(`${path}/runs/stay`)).text).toMatch(/\d/);
    const pid = Number((await t.get(`${path}/runs/stay`)).text);
    await end();
    await expect.poll(() => isRunning(pid), { timeout: 5000 }).toBe(false);
    if (cause) expect((await ended(t, chat, "stay")).run).toMatchObject({ status: "stopped", cause });
    await undo?.();
  }
});

test.each([
  [null, false, "127.0.0.1", "http://localhost:80/"],
  [null, false, "box.local", "http://box.local:80/"],
  [null, false, "localhost", "http://127.0.0.1:80/"],
  ["::1", true, "localhost", "http://[::1]:80/"],
  ["127.0.0.1", true, "box.local", null],
  ["fd00::2", false, "box.local", "http://[fd00::2]:80/"],
])("a port on %s (loopback: %s), seen from %s, is at %s", (host, isLoopbackOnly, viewer, url) => {
  expect(urlOfPort({ port: 80, host, isLoopbackOnly }, viewer)).toBe(url);
});

test("what a run saves as it is stopped is kept when its worktree goes", async () => {
  const t = await install({ config });
  const command = "trap 'echo saved > db.json; exit' INT TERM; echo ready; while :; do sleep 0.05; done";
  const path = repository(t, { ".gitignore": "db.json\n" });
  const chat = await t.chat(await t.project({ path, runCommands: [{ name: "dev", command }] }), { worktree: true });
  await t.post(`/api/chats/${chat.id}/runs/dev`);
  await expect.poll(async () => (await t.get(`/api/chats/${chat.id}/runs/dev`)).text).toContain("ready");
  const { keptFolders } = await t.delete(`/api/chats/${chat.id}/worktree`);
  expect(keptFolders.map((folder) => read(folder, "db.json"))).toEqual(["saved\n"]);
});
