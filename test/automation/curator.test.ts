import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, claude, how, install, other, timesSent } from "../harness/index.ts";
import { curate, faultsOf, isCurators } from "./steps.ts";

const read = ({ path }, name) => readFileSync(join(path, name), "utf8");
const answer = (overview, more = "") =>
  `<overview>\n${overview}\n</overview>\n<changes>\n- ${overview}\n</changes>${more}`;

test("a quiet notebook is curated, and a new chat starts with its overview", async () => {
  const t = await install();
  // In batch mode each turn starts the agent anew, which could read the overview again.
  const project = await t.post("/api/projects", { name: "Orchard", driveMode: "batch" });
  const [chat, named] = [await t.chat(project), await t.chat(project, { title: "My own", model: other })];
  await t.say(chat, "plant the quinces");
  await t.say(named, "prune the pears");
  const titles = '<title chat="1">Planting</title><title chat="2">Pruning</title>';
  t.api.use((request) => (isCurators(request) ? answer("Trees grow here.", titles) : undefined));
  const route = `/api/projects/${project.id}/curator`;
  expect(await t.get(route)).toMatchObject({ enabled: true, lastRunAt: null, nextRunAt: expect.any(String) });
  const spent = async () => (await t.get(`/api/stats?projectId=${project.id}`)).total.estimatedCostUsd;
  const before = await spent();

  await t.patch(route, { quietMinutes: 0.001 });
  await expect.poll(() => t.get(route)).toMatchObject({ running: false, lastRunAt: expect.any(String), error: null });
  const curator = await t.patch(route, { quietMinutes: 10 });
  expect(t.lastRequest.body.model).toBe("claude-haiku-5-5");
  expect(t.lastRequest.prompt).toMatch(/plant the quinces.*You said: prune the pears/s);
  expect(readdirSync(project.path).sort()).toEqual([".git", "CHANGELOG.md", "OVERVIEW.md"]);
  expect(read(project, "CHANGELOG.md")).toMatch(/^# Changelog\n\n## \d{4}-\d\d-\d\d\n\n- Trees grow here.\n$/);
  expect((await t.get("/api/chats")).items.map(({ title }) => title)).toEqual(["My own", "Planting"]);
  expect(curator.estimatedCostUsd).toBeGreaterThan(0);
  expect(await spent()).toBeCloseTo(before + curator.estimatedCostUsd, 8);
  expect(new Set((await t.get("/api/search?q=quinces")).items.map(({ chatId }) => chatId))).toEqual(new Set([chat.id]));
  expect(t.transcripts()).toHaveLength(1);

  const fresh = await t.chat(project);
  expect(how(await t.say(fresh, "What is this?"))).toBe("done bootstrap/new_chat");
  expect(timesSent(t.lastRequest, "Trees grow here.")).toBe(1);
  writeFileSync(join(project.path, "OVERVIEW.md"), "Changed since.");
  await t.say(fresh, "And then?");
  expect([timesSent(t.lastRequest, "Trees grow here."), timesSent(t.lastRequest, "Changed since.")]).toEqual([1, 0]);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect([...t.refusals(), ...faultsOf(t)]).toEqual([]);
});

test("it reads only what is new, and keeps what a person wrote, however it was saved", async () => {
  const t = await install();
  const files = { "OVERVIEW.md": "\ufeff# Mine\r\n\r\nMy words.", "CHANGELOG.md": "# Log\n\n## 1.0\n\n- By hand\n" };
  const project = await t.project({ model: other, path: t.folder(files) });
  const chat = await t.chat(project);
  await t.say(chat, "first thing");
  expect(timesSent(t.lastRequest, "My words.")).toBe(0);
  expect(await t.get(`/api/projects/${project.id}/curator`)).toMatchObject({ enabled: false, nextRunAt: null });
  t.api.next(answer("Old state."));
  await curate(t, project);
  await expect(curate(t, project)).rejects.toThrow("No turn has ended since");

  const edited = read(project, "OVERVIEW.md").replace("Old state.", "Old state.\r\nMy note inside.");
  writeFileSync(join(project.path, "OVERVIEW.md"), `${edited}My footer.\r\n`);
  await t.say(chat, "second thing");
  t.api.next(answer("New state."));
  await curate(t, project);

  expect(t.lastRequest.text).toContain("You said: second thing");
  expect(t.lastRequest.text).not.toContain("You said: first thing");
  expect(read(project, "OVERVIEW.md").replace(/<!--.*-->/g, "|")).toBe(
    "\ufeff# Mine\r\n\r\nMy words.\r\n\r\nMy note inside.\r\n\r\n|\r\nNew state.\r\n|\r\nMy footer.\r\n",
  );
  expect(read(project, "CHANGELOG.md").replaceAll(/## \d+-.*\n\n|\n(?=\n## \d+-)/g, "")).toBe(
    "# Log\n- New state.\n- Old state.\n\n## 1.0\n\n- By hand\n",
  );
});

test("what is typed while its model runs is merged, and a file that is not UTF-8 keeps its bytes", async () => {
  const t = await install();
  const [intro, log] = ["Caf\xe9 \x80\n\n", "## 1.0\r\n\r\n- Th\xe9\n"];
  const files = { "OVERVIEW.md": Buffer.from(intro, "latin1"), "CHANGELOG.md": Buffer.from(log, "latin1") };
  const project = await t.project({ model: other, path: t.folder(files) });
  const bytesOf = (name) => readFileSync(join(project.path, name), "latin1");
  const chat = await t.chat(project);
  await t.say(chat, "first thing");
  t.api.next(answer("Né.\nWrong.\nOld."));
  await curate(t, project);

  const typed = "```sh\nmake\n\nmake\n```\n\nOne \xe8.\n\nTwo.\n\n## Mine\nOld.\n";
  await t.say(chat, "second thing");
  t.api.use(() => {
    const edited = bytesOf("OVERVIEW.md").replace("Wrong.\nOld.\n", `Old.\n\n${typed}`);
    writeFileSync(join(project.path, "OVERVIEW.md"), edited, "latin1");
    return answer("Né.\nWrong.\nNew.");
  });
  await curate(t, project);
  expect(bytesOf("OVERVIEW.md").replace(/<!--.*-->/g, "|")).toBe(`${intro}${typed}\n|\nN&#233;.\nNew.\n|\n`);
  expect(bytesOf("CHANGELOG.md").slice(-log.length)).toBe(log);
});

test.each([claude, other])("on %s it can run no tool, whatever the project allows", async (model) => {
  const t = await install();
  const project = await t.project({ permissions: "allow", allowRules: ["Bash"] });
  await t.say(await t.chat(project, { model: other }), "hello");
  await t.patch(`/api/projects/${project.id}/curator`, { model });
  t.api.next(bash("touch stray"));
  expect((await curate(t, project)).error).toContain("tried to use a tool");
  expect(readdirSync(project.path)).toEqual([]);

  t.api.next(answer("Fine."));
  expect((await curate(t, project)).error).toBe(null);
  expect([timesSent(t.lastRequest, "You said: hello"), timesSent(t.lastRequest, "touch stray")]).toEqual([1, 0]);
  expect(faultsOf(t)).toEqual([]);
});

test("a useless answer or a linked file changes nothing, and a run that a restart cut short runs again", async () => {
  const t = await install();
  const project = await t.post("/api/projects", { name: "Notes", model: other });
  await t.say(await t.chat(project), "hello");
  t.api.next("I would rather not.");
  expect((await curate(t, project)).error).toContain("held no overview");
  expect(existsSync(join(project.path, "CHANGELOG.md"))).toBe(false);

  t.api.next({ stall: "before" }, answer("At last."));
  await t.post(`/api/projects/${project.id}/curator/runs`);
  await expect.poll(() => t.api.requests.length).toBe(3);
  await t.restart();
  await expect.poll(() => existsSync(join(project.path, "OVERVIEW.md"))).toBe(true);

  const outside = { path: t.folder({ "other.md": "Untouched." }) };
  const linked = await t.project({ model: other });
  symlinkSync(join(outside.path, "other.md"), join(linked.path, "CHANGELOG.md"));
  await t.say(await t.chat(linked), "hello");
  await expect(curate(t, linked)).rejects.toThrow("is not a plain file");
  expect(read(outside, "other.md")).toBe("Untouched.");
});
