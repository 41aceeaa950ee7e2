import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { bash, driveModes, how, install, other, startInstallation, timesSent } from "./harness/index.ts";
import { runSql } from "./harness/sql.ts";

/** A chat of two turns, the first with thinking and a tool call. */
async function started(settings = {}, options = {}, newInstallation = install) {
  const t = await newInstallation(options);
  const project = await t.project(settings);
  const chat = await t.chat(project);
  t.api.next({ thinking: "Hm.", ...bash("echo from-the-shell") }, "Reply one.", "Reply two.");
  const turns = [await t.say(chat, `Prompt one. ${"Filler. ".repeat(1000)}`), await t.say(chat, "Prompt two.")];

  /** Takes a turn, and checks that the model got the history once and paid only for what is new. */
  async function goOn(expected, { cached = true } = {}) {
    const turn = await t.say(chat, "Next.");
    expect(how(turn)).toBe(`done ${expected}`);
    const history = ["Prompt one.", "Reply one.", "Prompt two.", "Reply two."];
    expect(history.map((text) => timesSent(t.lastRequest, text))).toEqual([1, 1, 1, 1]);
    expect(
      t.lastRequest.messages.flatMap(({ blocks }) => blocks).filter(({ type }) => type === "tool_result"),
    ).not.toEqual([]);
    if (cached) expect([t.lastRequest.cache.uncachedBytes < 2000, turn.continuity.cacheMiss]).toEqual([true, null]);
    return turn;
  }
  return { t, project, chat, turns, goOn };
}

/** Gives a group's tests one such chat, which spares starts of the binary. Each test must leave its cache warm. */
function sharedChat(settings = {}, options = {}) {
  const shared = {};
  beforeAll(async () => Object.assign(shared, await started(settings, options, startInstallation)).t.close);
  return shared;
}

describe.each(driveModes)("in %s mode", (driveMode) => {
  const goesOn = driveMode === "session" ? "delta/prefix_matched" : "reattach/batch_mode";
  // In batch mode no process outlives a turn, so a restart would close none.
  const restarts = driveMode === "session" ? [true, false] : [false];
  const shared = sharedChat({ driveMode });

  test("cycling through the model picker and back closes nothing", async () => {
    const { t, chat, goOn } = shared;
    for (const model of [other, "claude/claude-opus-4-5", chat.model])
      await t.patch(`/api/chats/${chat.id}`, { model });
    await goOn(goesOn);
  });

  test("another Claude model keeps the native history, and the miss is named as the model's", async () => {
    const { t, chat, goOn } = shared;
    await t.patch(`/api/chats/${chat.id}`, { model: "claude/claude-opus-4-5" });
    const turn = await goOn(`${driveMode === "session" ? "delta" : "reattach"}/model_changed`, { cached: false });
    expect([t.lastRequest.model, turn.continuity.cacheMiss.reason]).toEqual(["claude-opus-4-5", "other_model"]);

    await t.restart();
    await t.patch(`/api/chats/${chat.id}`, { model: chat.model });
    await goOn("reattach/model_changed", { cached: false });
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(5000);
  });

  test("a lost transcript is rebuilt, under a live process too", async () => {
    const { t, goOn } = shared;
    rmSync(join(t.dataFolder, "claude"), { recursive: true });
    await goOn("rebuild/transcript_missing");
    await goOn(goesOn);
    expect(t.transcripts()).toHaveLength(1);
  });

  test("with continuity off every turn says so and still has its history", async () => {
    const { t, chat, goOn } = shared;
    await t.patch(`/api/chats/${chat.id}`, { continuity: false });
    await goOn("disabled/resume_mode_off");
    await goOn("disabled/resume_mode_off");
    await t.restart();
    expect(t.transcripts()).toEqual([]);
    await t.patch(`/api/chats/${chat.id}`, { continuity: null });
    await goOn("rebuild/resume_mode_off");
  });

  // This comes last, since it leaves the chat on the other provider.
  test.each(restarts)("turns taken on another provider come back as real messages (restart: %s)", async (restart) => {
    const { t, chat, goOn } = restart ? await started({ driveMode }) : shared;
    t.api.next(
      {
        thinking: "Foreign.",
        toolCalls: [{ id: "call:1/x", name: "Bash", input: { command: "echo away-$((6*7))" } }],
      },
      "Away reply.",
    );
    const away = await t.say(chat, "Away prompt.", { model: other });
    expect([how(away), away.continuity.cacheMiss.reason]).toEqual(["done rebuild/model_selected", "other_model"]);
    const seenAway = t.lastRequest.messages.flatMap(({ blocks }) => blocks);
    expect(seenAway).toContainEqual(expect.objectContaining({ type: "tool_result", text: "from-the-shell" }));
    if (restart) await t.restart();

    const back = await goOn("reattach/model_selected");
    expect(back.continuity.deltaMessages).toBe(5);
    const said = t.lastRequest.messages.flatMap(({ role, blocks }) =>
      blocks.map(({ type, text }) => `${role} ${type} ${text ?? ""}`.trim()),
    );
    const expected = [
      "user text Away prompt.",
      "assistant tool_call",
      "user tool_result away-42",
      "assistant text Away reply.",
    ];
    const from = said.indexOf(expected[0]);
    expect(said.slice(from, from + 4)).toEqual(expected);
    await goOn(goesOn);

    expect(how(await t.say(chat, "Away again.", { model: other }))).toBe("done reattach/model_selected");
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
    expect(t.refusals()).toEqual([]);
  });
});

describe("after a restart", () => {
  const shared = sharedChat();
  const rewrite = (change) => (t) =>
    writeFileSync(t.transcripts()[0], change(readFileSync(t.transcripts()[0], "utf8")));
  test.each([
    ["nothing changed", "reattach/session_shutdown", () => {}],
    ["the transcript is deleted", "rebuild/transcript_missing", (t) => rmSync(t.transcripts()[0])],
    ["it is cut short", "reattach/session_shutdown", rewrite((text) => text.slice(0, text.indexOf("Reply one.")))],
    ["it has a torn last line", "reattach/session_shutdown", (t) => appendFileSync(t.transcripts()[0], '{"type":"us')],
    [
      "it has a tail that the log lacks",
      "reattach/session_shutdown",
      (t) => appendFileSync(t.transcripts()[0], '{"type":"user","uuid":"x"}\n'),
    ],
    [
      "it was saved with a BOM and CRLF",
      "reattach/session_shutdown",
      rewrite((text) => `\ufeff${text.replaceAll("\n", "\r\n")}`),
    ],
    [
      "it holds another reply",
      "rebuild/transcript_diverged",
      rewrite((text) => text.replaceAll("Reply one.", "Forged.")),
    ],
    ["it is another session's", "rebuild/transcript_diverged", rewrite(() => '{"type":"user","uuid":"x"}\n')],
    ["it is not JSON", "rebuild/transcript_diverged", rewrite(() => "\0\0\0\n")],
    [
      "the binding is corrupt",
      "rebuild/transcript_diverged",
      (t) => runSql(t, "update bindings set session = '{\"sess'"),
    ],
    [
      "a newer version stored the cause",
      "reattach/other",
      (t) => runSql(t, `update bindings set "closeCause" = 'novel'`),
    ],
    [
      "the binary was upgraded",
      "reattach/options_changed",
      (t) => runSql(t, `update bindings set session = replace(session, '"optionsDigest":"', '"optionsDigest":"old')`),
    ],
    [
      "another server, with a disk of its own, takes over",
      "rebuild/server_changed",
      (t) => {
        for (const name of ["server-id", "claude"]) rmSync(join(t.dataFolder, name), { recursive: true });
      },
    ],
  ])("where %s, the turn is %s and the cache holds", async (_, expected, damage) => {
    const { t, goOn } = shared;
    await t.stop();
    await damage(t);
    await t.start();
    await goOn(expected);
    expect(t.refusals()).toEqual([]);
  });
});

describe("in a live chat", () => {
  let skew = 0;
  const shared = sharedChat({ instructions: "Be terse." }, { api: { now: () => Date.now() + skew } });

  test("a change of thinking level keeps the history, and its miss is named as a setting's", async () => {
    const { t, chat, goOn } = shared;
    await t.patch(`/api/chats/${chat.id}`, { thinking: "low" });
    const turn = await goOn("reattach/thinking_level_selected", { cached: false });
    expect([t.lastRequest.body.thinking.budget_tokens, turn.continuity.cacheMiss.reason]).toEqual([4000, "settings"]);
  });

  test("changed instructions travel as an appended message, once, and the cache holds", async () => {
    const { t, project, goOn } = shared;
    await t.patch(`/api/projects/${project.id}`, { instructions: "Be florid." });
    t.folder({ ".mcp.json": '{"mcpServers":{}}' }, project.path);
    await goOn("reattach/system_prompt_changed");
    await goOn("delta/prefix_matched");
    expect([t.lastRequest.system.includes("Be terse."), timesSent(t.lastRequest, "Be florid.")]).toEqual([true, 1]);
  });

  test("a project that moves to another folder keeps its chats' history", async () => {
    const { t, project, goOn } = shared;
    const { path } = await t.patch(`/api/projects/${project.id}`, { path: t.folder() });
    await goOn("rebuild/folder_changed");
    t.api.next(bash("pwd"));
    await t.say((await t.get("/api/chats")).items[0], "Where?");
    expect(t.lastRequest.toolResults[0].text).toContain(path);
  });

  test("an expired cache is named as that, and not blamed on continuity", async () => {
    const { t, goOn } = shared;
    skew = 6 * 60_000;
    await runSql(t, `update turns set "requestedAt" = '${new Date(Date.now() - 360_000).toISOString()}'`);
    expect((await goOn("delta/prefix_matched", { cached: false })).continuity.cacheMiss.reason).toBe("expired");
  });
});

test("a rebuilt transcript is tried before prose, and prose is reported with its size", async () => {
  const { t, chat, goOn } = await started();
  const refusal = { error: { status: 400, message: "messages.3: tool_use ids must be unique" } };
  // The binary asks again by itself, so the refusal must last as long as the session does.
  const session = JSON.stringify(t.lastRequest.body.metadata);
  t.api.use(({ body }) => (JSON.stringify(body.metadata) === session ? refusal : undefined));
  expect((await goOn("rebuild/resume_initialization_failed")).continuity.attempts).toBe(2);

  t.api.use(({ messages }) =>
    messages.some(({ blocks }) => blocks.some(({ type }) => type === "tool_call")) ? refusal : undefined,
  );
  const flattened = await t.say(chat, "Once more.");
  expect(how(flattened)).toBe("done flatten/rebuild_rejected");
  expect(flattened.continuity).toMatchObject({ attempts: 3, cacheMiss: { reason: "flattened" } });
  expect(flattened.continuity.payloadBytes).toBeGreaterThan(8000);
  expect(["Prompt one.", "Reply two.", "Once more."].map((text) => timesSent(t.lastRequest, text))).toEqual([1, 1, 1]);

  await t.stop();
  rmSync(t.transcripts()[0]);
  await t.start();
  expect(how(await t.say(chat, "And on."))).toBe("done rebuild/transcript_missing");
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
});

test("prose that the model never accepted does not replace the native history", async () => {
  const { t, chat, goOn } = await started();
  const refusal = { error: { status: 400, message: "messages.1: refused" } };
  let answer = () => refusal;
  t.api.use((request) => answer(request));
  expect(how(await t.say(chat, "Refused."))).toBe("failed flatten/rebuild_rejected");

  answer = ({ text }) => (text.includes("began in another session") ? { stall: "before" } : refusal);
  await t.send(chat, "Stopped.");
  await expect.poll(() => t.lastRequest.text).toMatch(/began in another session.*Stopped/s);
  expect(how((await t.post(`/api/chats/${chat.id}/stop`)).turn)).toBe("stopped flatten/rebuild_rejected");

  answer = () => ({ error: { status: 400, message: "`max_tokens` must be greater than `thinking.budget_tokens`" } });
  expect(how(await t.say(chat, "Misconfigured."))).toMatch(/^failed reattach/);
  answer = () => undefined;
  await goOn("reattach/query_failed");
});

test("each turn has one observation, on the turn, in the log and in the sums", async () => {
  const prices = { input: 1e6, output: 0, cacheRead: 0, cacheWrite: 1e6 };
  const { t, project, chat, turns } = await started(
    {},
    { config: { models: { "claude/claude-sonnet-4-5": { prices } } } },
  );
  const away = await t.say(chat, "Away.", { model: other });
  const [first, second] = turns;
  expect(second.continuity).toMatchObject({
    model: chat.model,
    account: "default",
    attempts: 1,
    deltaMessages: 1,
    payloadBytes: 11,
  });
  expect(second.usage.firstTokenMs).toBeGreaterThan(0);
  expect([second.usage.estimatedCostUsd, away.usage.estimatedCostUsd]).toEqual([second.usage.uncachedTokens, null]);
  const sent = t.api.requests.slice(0, 2).reduce((sum, { cache }) => sum + cache.readBytes + cache.uncachedBytes, 0);
  expect(first.usage.cacheReadTokens + first.usage.uncachedTokens).toBeCloseTo(sent / 4, -2);

  const logged = t.logs.filter(({ msg }) => msg === "turn ended");
  expect(logged.map(({ turnId }) => turnId)).toEqual([first.id, second.id, away.id]);
  expect(JSON.stringify(t.logs)).not.toMatch(/Prompt one|Reply one|dummy-key/);

  const stats = await t.get("/api/stats");
  const counts = (groups) => groups.map(({ label, turns }) => `${label} ${turns}`);
  expect(counts(stats.byReason)).toEqual(["model_selected 1", "new_chat 1", "prefix_matched 1"]);
  expect(counts([...stats.byProject, ...stats.byModel, ...stats.byAccount])).toEqual([
    `${project.name} 3`,
    `${chat.model} 2`,
    `${other} 1`,
    "default 2",
  ]);
  expect(stats.total).toMatchObject({
    unpricedTurns: 1,
    estimatedCostUsd: first.usage.uncachedTokens + second.usage.uncachedTokens,
  });
  expect((await t.get("/api/stats?since=2999-01-01")).total.turns).toBe(0);
});
