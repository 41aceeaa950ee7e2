import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { expect, test } from "vitest";
import { selfDriving } from "../agents/clients.ts";
import { codexKey, command, installWithCodex, patch, script } from "../harness/codex.ts";
import { how, isRunning, timesSent } from "../harness/index.ts";
import { weatherServer } from "../projects/weather.ts";

async function answer(t, chat, decision) {
  const { id, request } = await t.approval(chat);
  await t.post(`/api/approvals/${id}`, decision);
  return request;
}

const filesHolding = (folder, text) =>
  readdirSync(folder, { recursive: true }).filter((name) => {
    const path = join(folder, name);
    return statSync(path, { throwIfNoEntry: false })?.isFile() && readFileSync(path).includes(text);
  });

test("reading never asks, the rest does, and a denial's reason reaches the model", async () => {
  const t = await installWithCodex();
  const project = await t.project({ permissions: "ask", path: t.folder({ "a.txt": "one\ntwo\n" }) });
  const chat = await t.chat(project);
  const edit = patch("*** Update File: a.txt\n@@\n one\n-two\n+three");
  t.api.next(command("rg -n two | head -1"), command("touch 'not this'"), command("touch b"), command("touch b"), edit);
  const turn = await t.send(chat, "Work");
  expect(await answer(t, chat, { decision: "deny", reason: "Name it b." })).toMatchObject({
    tool: "Bash",
    input: { command: "touch 'not this'" },
  });
  expect(await answer(t, chat, { decision: "always" })).toMatchObject({ rules: ["Bash(touch b)"] });
  expect(await answer(t, chat, { decision: "allow" })).toMatchObject({
    tool: "Edit",
    input: { file_path: join(project.path, "a.txt"), old_string: "one\ntwo", new_string: "one\nthree" },
  });
  expect((await t.ended(turn)).status).toBe("done");
  expect([timesSent(t.lastRequest, "a.txt:2:two"), timesSent(t.lastRequest, "Name it b.")]).toEqual([1, 1]);
  expect(readdirSync(project.path)).toEqual(["a.txt", "b"]);
  // The checkpoint came before the first change.
  expect((await t.get(`/api/turns/${turn.id}/changes`)).files.map(({ path }) => path)).toEqual(["a.txt", "b"]);
  const steps = (await t.messages(chat)).filter(({ parentCallId }) => parentCallId).flatMap(({ blocks }) => blocks);
  expect(steps.slice(0, 2)).toMatchObject([{ name: "Bash" }, { content: [{ text: "a.txt:2:two\n" }], isError: false }]);
  expect((await t.cli(["show", chat.id])).stdout).toContain("Ran 3 commands, edited 1 file · 1 declined");
});

test("plan mode only reads until its plan is approved, and acceptEdits stops at the folder's edge", async () => {
  const t = await installWithCodex();
  const project = await t.project({ permissions: "acceptEdits", path: t.folder({ "a.txt": "kiwi" }) });
  const chat = await t.chat(project, { permissions: "plan" });
  const outside = join(t.folder(), "far.txt");
  const add = (path) => patch(`*** Add File: ${path}\n+x`);
  const move = patch(`*** Update File: late\n*** Move to: ${outside}\n@@\n-x\n+y`);
  t.api.next(command("cat a.txt"), command("touch early"), add("early"), script("ExitPlanMode", { plan: "Add it." }));
  t.api.next(add("late"), move);
  const turn = await t.send(chat, "Plan");
  expect(await answer(t, chat, { decision: "allow" })).toMatchObject({ kind: "plan", plan: "Add it." });
  expect(await answer(t, chat, { decision: "deny" })).toMatchObject({ tool: "Move", input: { file_path: outside } });
  await t.ended(turn);
  expect([readdirSync(project.path), existsSync(outside)]).toEqual([["a.txt", "late"], false]);
  await t.say(chat, "More");
  expect(JSON.stringify(t.lastRequest.body.input)).toMatch(/Plan mode is on.*kiwi.*Plan mode is off.*More/);
});

test("hosted tools, MCP servers and attachments reach the model, and usage is counted", async () => {
  const t = await installWithCodex();
  const mcpServers = { weather: weatherServer("sunny"), broken: { command: "no-such-program" } };
  const project = await selfDriving(t, {}, { mcpServers });
  const chat = await t.chat(project, { thinking: "high" });
  const picture = await sharp({ create: { width: 8, height: 8, channels: 3, background: "teal" } })
    .png()
    .toBuffer();
  const given = { "a.png": picture, "b.txt": "café", "c.pdf": "%PDF-1.4\n%%EOF\n" };
  const files = await Promise.all(Object.entries(given).map(([name, it]) => t.post(`/api/files?name=${name}`, it)));
  t.api.next(script("mcp__weather__forecast", {}), script("mcp__throughline__list_chats", {}));
  const asks = { name: "request_user_input_async", input: { questions: [{ title: "Which city?" }] } };
  t.api.next({ toolCalls: [asks] });
  const { usage, status } = await t.say(chat, "Look", { files });
  const [, forecast, listing] = t.api.requests.map(({ toolResults }) => toolResults[0]?.text);
  expect([status, forecast, listing]).toEqual([
    "done",
    expect.stringContaining("sunny"),
    expect.stringContaining(chat.id),
  ]);
  expect(JSON.stringify(t.lastRequest.body.input)).toMatch(/data:image\/png.*café.*c\.pdf.*is not shown/);
  expect(t.lastRequest.body.reasoning).toMatchObject({ effort: "high", summary: "auto" });
  const notices = (await t.messages(chat)).filter(({ role }) => role === "notice").map(({ blocks }) => blocks[0].text);
  expect(notices).toEqual([
    expect.stringContaining("cannot read c.pdf"),
    expect.stringContaining('"broken" gave no tools'),
    "Which city?",
  ]);
  const bytes = (name) => t.api.requests.reduce((sum, { cache }) => sum + cache[name], 0);
  expect(usage.cacheReadTokens).toBeCloseTo(bytes("readBytes") / 4, -1);
  expect(usage.uncachedTokens).toBeCloseTo(bytes("uncachedBytes") / 4, -1);
  expect(usage.estimatedCostUsd).toBeGreaterThan(0);
});

test("a stop ends the running command, a close but no visit ends the rest, and neither key nor text stays", async () => {
  const t = await installWithCodex();
  const project = await t.project();
  const chat = await t.chat(project);
  const stream = await t.follow(`/api/chats/${chat.id}/events`);
  t.api.next(command("env; cat /proc/$PPID/environ; echo $$ > pid; exec sleep 60"));
  const turn = await t.send(chat, "The codeword is kiwi");
  const running = await t.pidIn(project);
  await t.post(`/api/chats/${chat.id}/stop`);
  expect((await t.ended(turn)).status).toBe("stopped");
  await expect.poll(() => isRunning(running)).toBe(false);

  const leaves = "env > seen; cat /proc/$PPID/environ >> seen; env -i setsid sleep 60 & echo $! > left; wait";
  t.api.next(command(leaves, { yield_time_ms: 250 }));
  expect(how(await t.say(chat, "Again"))).toBe("done delta/prefix_matched");
  expect(stream.seen.findLast(({ type }) => type === "background").tasks).toMatchObject([{ description: leaves }]);
  expect([t.lastRequest.apiKey, t.refusals()]).toEqual([codexKey, []]);
  expect(readFileSync(join(project.path, "seen"), "utf8")).toContain("CODEX_HOME=");
  expect(filesHolding(t.root, codexKey)).toEqual([]);

  const left = await t.pidIn(project, "left");
  await t.say(chat, "Your view?", { model: "openai/gpt-6.2-sol" });
  expect(isRunning(left)).toBe(true);
  await t.delete(`/api/chats/${chat.id}`);
  await t.delete("/api/trash");
  await expect.poll(() => isRunning(left)).toBe(false);
  expect(filesHolding(t.dataFolder, "codeword is kiwi")).toEqual([]);
});

test("a sandboxed Codex works in its folder, and reaches no other", async () => {
  const t = await installWithCodex();
  const neighbour = t.folder({ "secret.txt": "neighbour's secret" });
  const project = await t.project({ sandbox: true });
  const reads = `echo made > inside; rg made; cat ${neighbour}/secret.txt ${t.dataFolder}/config.json`;
  t.api.next(command(reads), patch(`*** Add File: ${neighbour}/planted\n+x`));
  expect((await t.say(await t.chat(project), "Look around")).status).toBe("done");
  expect(t.lastRequest.text).toContain("inside:made");
  expect(t.lastRequest.text).not.toMatch(/neighbour's secret|defaultModel/);
  expect(readdirSync(neighbour)).toEqual(["secret.txt"]);
});
