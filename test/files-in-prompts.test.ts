import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { codex, command, installWithCodex } from "./harness/codex.ts";
import { bash, claude, install, other, timesSent } from "./harness/index.ts";
import { png } from "./web/pictures.ts";

const openai = "openai/gpt-5";
const noticesOf = async (t, chat) =>
  (await t.messages(chat)).filter(({ role }) => role === "notice").map(({ blocks }) => blocks[0].text);
const imagesSent = (t) => t.lastRequest.messages.flatMap(({ blocks }) => blocks).filter(({ type }) => type === "image");

test.each([claude, codex, openai])("on %s, @path attaches what it names, once, and nothing denied", async (model) => {
  const t = await installWithCodex();
  const path = t.folder({
    "notes.txt": "PEARS",
    "a b.txt": "PLUMS",
    "list.txt": "APPLE\nBERRY\nCHERRY\nDATE\n",
    "box/listed.txt": "INSIDE",
    "b.com": "ADDRESSED",
    "dot.png": png(8, 8),
    ".env": "DENIED WORDS",
    "asked.txt": "ASKED WORDS",
    ".claude/settings.json": JSON.stringify({ permissions: { ask: ["Read(./asked.txt)"] } }),
  });
  symlinkSync(".env", join(path, "link"));
  const chat = await t.chat(await t.project({ path, denyRules: ["Read(./.env)"] }), { model });
  t.api.next({ error: { status: 500 } });
  const text = 'See @notes.txt, @"a b.txt" @list.txt#L2-3 @box @dot.png @.env @link @asked.txt @nobody a@b.com';
  expect((await t.say(chat, text)).prompts).toMatchObject([{ text, files: [] }]);
  const counts = (...words) => words.map((word) => timesSent(t.lastRequest, word));
  expect(counts("PEARS", "PLUMS", "BERRY", "CHERRY", "listed.txt", "ASKED WORDS")).toEqual([1, 1, 1, 1, 1, 1]);
  expect(counts("APPLE", "DATE\n", "INSIDE", "ADDRESSED", "DENIED WORDS")).toEqual([0, 0, 0, 0, 0]);
  expect(imagesSent(t)).toHaveLength(1);
  expect(await noticesOf(t, chat)).toEqual([
    "`@.env` was not attached. A deny rule covers it.",
    "`@link` was not attached. A deny rule covers it.",
  ]);

  writeFileSync(join(path, "notes.txt"), "QUINCE");
  await t.restart();
  await t.say(chat, "Go on");
  expect([...counts("PEARS", "QUINCE"), t.lastRequest.cache.uncachedBytes < 2000]).toEqual([1, 0, true]);
  await t.say(chat, "And you?", { model: model === claude ? openai : claude });
  expect(counts("PEARS", "QUINCE", "DENIED WORDS")).toEqual([1, 0, 0]);
});

test.each([codex, openai])("on %s, a message that steers a turn attaches its mention too", async (model) => {
  const t = await installWithCodex();
  const project = await t.project({
    path: t.folder({ "notes.txt": "PEARS", ".env": "x" }),
    denyRules: ["Read(./.env)"],
  });
  const chat = await t.chat(project, { model });
  t.api.next((model === codex ? command : bash)("echo $$ > pid; until [ -f open ]; do sleep 0.02; done"));
  const turn = await t.send(chat, "Wait");
  await t.pidIn(project);
  const steered = await t.send(chat, "Also @notes.txt @.env", { steer: true });
  writeFileSync(join(project.path, "open"), "");
  await t.ended(turn);
  await expect.poll(() => timesSent(t.lastRequest, "PEARS")).toBe(1);
  await expect.poll(() => noticesOf(t, chat)).toEqual(["`@.env` was not attached. A deny rule covers it."]);
  expect(steered.id).toBe(turn.id);
});

test("a limited token's mention attaches nothing, and a sandbox keeps the owner's inside the folder", async () => {
  const t = await install({ config: { defaultModel: other } });
  const outside = join(t.folder({ "outside.txt": "OUTSIDE WORDS" }), "outside.txt");
  const project = await t.project({ path: t.folder({ "notes.txt": "PEARS" }) });
  const chat = await t.chat(project);
  await t.ended(await t.library.send(chat.id, { text: `@notes.txt @${outside}` }, undefined, { untrusted: true }));
  expect(t.lastRequest.text).not.toMatch(/PEARS|OUTSIDE WORDS/);
  await t.say(chat, `@${outside}`);
  expect(t.lastRequest.text).toContain("OUTSIDE WORDS");

  await t.patch(`/api/projects/${project.id}`, { sandbox: true });
  const confined = await t.chat(project);
  await t.say(confined, `@notes.txt @${outside}`);
  expect([timesSent(t.lastRequest, "PEARS"), timesSent(t.lastRequest, "OUTSIDE WORDS")]).toEqual([1, 0]);
  expect(await noticesOf(t, confined)).toEqual([expect.stringContaining("outside the sandbox")]);
});

test("the CLI says that a model could not read an attachment", async () => {
  const t = await install({ config: { defaultModel: other } });
  const cwd = t.folder({ "dot.png": png(8, 8), "paper.pdf": "%PDF-1.4\n%%EOF\n", "notes.txt": "PEARS" });
  const chat = await t.chat(await t.project({ path: cwd }));
  const { stderr } = await t.cli(["send", "--chat", chat.id, "See @dot.png @paper.pdf @notes.txt"], { cwd });
  expect(stderr).toContain("other/scripted cannot read dot.png, paper.pdf, and gets only the names.");
  expect(imagesSent(t)).toEqual([]);
});
