import { createHash } from "node:crypto";
import { copyFileSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { filesOf } from "../../src/chat/message.ts";
import { formats } from "../../src/history/reading/formats.ts";
import { identify } from "../../src/history/reading/read-file.ts";
import { Spool } from "../../src/history/reading/spool.ts";
import { describeCalls, describeTroubles } from "../../src/wording/tool-calls.ts";
import { codex, installWithCodex } from "../harness/codex.ts";
import { claude, install, other, timesSent } from "../harness/index.ts";
import {
  agents,
  geminiFile,
  insertRows,
  opencodeRows,
  openOpencode,
  piFile,
  recordsOf,
  saveOpencode,
} from "./agents.ts";
import { importPath, lines, save } from "./transcripts.ts";

const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");
const said = (messages, role) =>
  lines(messages).flatMap((line) => new RegExp(`^${role}: (\\S+)`).exec(line)?.[1] ?? []);

async function read(it, path, options) {
  const { format, sessions } = await identify(path);
  const context = { throttle: async () => {}, damage: [], spool: new Spool(it.folder()) };
  const reader = format.open(sessions[0], context);
  await reader.read(options);
  const { entries } = reader.transcript().live;
  return { ...sessions[0], ...context, entries, lines: lines(entries.flatMap(({ message }) => message ?? [])) };
}

test("what the real programs wrote is found in their folders, shown whole, and counted once", async () => {
  const it = await install();
  cpSync(join(agents, "gemini"), join(it.home, ".gemini/tmp"), { recursive: true });
  cpSync(join(agents, "pi"), join(it.home, ".senpi/agent/sessions/--shop--"), { recursive: true });
  saveOpencode(dirname(save(it.home, ".local/share/opencode/auth.json", "{}")));
  const done = await importPath(it);
  expect(done).toMatchObject({ damage: [], missing: [], missingFolders: [{ path: "/home/me/shop" }] });
  expect(JSON.stringify(done)).not.toContain("auth.json");

  const found = {};
  for (const { id, file, title } of done.chats) {
    const messages = await it.messages({ id });
    const blocks = messages.flatMap((message) => (message.parentCallId ? [] : message.blocks));
    const resultOf = (call) => blocks.find(({ callId }) => callId === call.id);
    const calls = blocks.flatMap((call) => (call.type === "tool_call" ? { call, result: resultOf(call) } : []));
    const others = (await it.get(`/api/chats/${id}/branches`)).items.filter(({ current }) => !current);
    found[`${/gemini|senpi|opencode/.exec(file.slice(it.home.length))}: ${title}`] = [
      `${said(messages, "user").join(" ")} | ${others.map(({ lastPrompt }) => lastPrompt)}`,
      `${describeCalls(calls)} | ${describeTroubles(calls)}`,
      `${filesOf(blocks).length} images, ${messages.filter((each) => each.parentCallId).length} by agents`,
    ];
    expect(blocks.filter(({ type }) => type === "thinking")).toHaveLength(1);
  }
  expect(found).toEqual({
    "gemini: work on dot.png": [
      "work delegate interrupted long recent afterwards resumed | mistake in @b.txt here",
      "Read 1 file, searched 1 time, ran 3 commands, edited 1 file, started 1 agent | 2 failed, 1 stopped",
      "1 images, 4 by agents",
    ],
    "opencode: Shop work": [
      "work delegate interrupted recent afterwards | ",
      "Read 2 files, ran 4 commands, edited 1 file, started 1 agent | 2 failed, 1 stopped",
      "2 images, 3 by agents",
    ],
    "opencode: Shop work (fork #1)": [
      "work forked | mistake",
      "Read 2 files, ran 2 commands, edited 1 file | 2 failed",
      "2 images, 0 by agents",
    ],
    "senpi: Shop work": [
      "work interrupted recent afterwards | mistake",
      "Read 1 file, ran 3 commands, edited 1 file | 2 failed, 1 stopped",
      "2 images, 0 by agents",
    ],
    "senpi: work": ["work forked | ", "Read 1 file, ran 2 commands, edited 1 file | 2 failed", "2 images, 0 by agents"],
  });

  // Each program's own totals, by marks that the readers do not use.
  const files = readdirSync(agents, { recursive: true }).filter((name) => name.endsWith(".jsonl"));
  const requests = files
    .flatMap((name) => recordsOf(join(agents, name)))
    .flatMap(({ id, tokens, message, data }) => {
      if (data?.tokens && data.role) return [[data.time.completed, data.tokens.total ?? 0]];
      return message?.usage ? [[message.responseId, message.usage.totalTokens]] : tokens ? [[id, tokens.total]] : [];
    });
  const { total } = await it.get("/api/stats");
  expect(total.inputTokens + total.cacheReadTokens + total.cacheWriteTokens + total.outputTokens).toBe(
    [...new Map(requests).values()].reduce((sum, tokens) => sum + tokens),
  );
  const costsOf = async (program, title) => {
    const { id } = done.chats.find((chat) => chat.file.includes(program) && chat.title === title);
    return (await it.get(`/api/chats/${id}/turns`)).items.map(({ usage }) => usage.estimatedCostUsd);
  };
  expect(Math.min(...(await costsOf(".gemini", "work on dot.png")))).toBeGreaterThan(0);
  expect((await costsOf(".senpi", "work")).sort()).toEqual([0, 0.0006528]);
});

test("their calls go on with Claude and Codex, the unanswered ones too", async () => {
  const it = await installWithCodex();
  const joined = it.folder();
  const upTo = (path, word) => readFileSync(path, "utf8").split(new RegExp(`^.*${word}`, "m"))[0];
  save(joined, "gemini.jsonl", upTo(geminiFile(), '"cancelled"'));
  save(joined, "pi.jsonl", upTo(piFile(), "Command aborted"));
  const rows = opencodeRows().filter(({ id, session_id }) => (session_id ?? id) === opencodeRows()[0].id);
  openOpencode(
    join(joined, "db"),
    rows.slice(
      0,
      rows.findIndex(({ data }) => data?.type === "compaction"),
    ),
  ).close();
  for (const chat of (await importPath(it, joined)).chats) {
    for (const model of [claude, codex]) {
      expect((await it.say(chat, "go on", { model })).status).toBe("done");
      expect(JSON.stringify(it.lastRequest.body)).toMatch(/oops.*code:? 3.*sleep 20/is);
    }
  }
  expect(it.refusals()).toEqual([]);
});

test("after a compaction the model gets the summary and what it kept, once", async () => {
  const it = await install();
  const rows = opencodeRows();
  const recent = rows.find(({ data }) => data?.text === "recent");
  rows.find(({ data }) => data?.type === "compaction").data.tail_start_id = recent.message_id;
  const database = join(it.folder(), "opencode.db");
  openOpencode(database, rows).close();
  for (const path of [geminiFile(), piFile(), database]) {
    const chat = (await importPath(it, path)).chats.find(({ title }) => !title.includes("fork"));
    await it.say(chat, "go on", { model: other });
    const words = ["Worked.", "Work so far.", "Recently.", "afterwards", "private"];
    expect(words.map((word) => timesSent(it.lastRequest, word))).toEqual([0, 1, 1, 1, 0]);
  }
});

test("opencode's database is read while in use, closed or copied, and gains no file beside it", async () => {
  const it = await install();
  const [folder, copy] = [it.folder(), it.folder()];
  const path = join(folder, "open code?#%.db");
  const rows = opencodeRows();
  const database = openOpencode(path, [...rows, { table: "credential", id: "1", value: "the secret" }]);
  onTestFinished(() => database.isOpen && database.close());
  for (const end of ["", "-wal"]) copyFileSync(path + end, join(copy, `opencode.db${end}`));
  const whole = await read(it, path);
  expect(whole.lines.at(-1)).toBe("assistant: Done.");
  expect(JSON.stringify(whole.entries)).not.toContain("the secret");

  const place = { session_id: rows[0].id, time_created: 2e12, time_updated: 1 };
  const message = { table: "message", id: "msg_z", ...place, data: { role: "assistant", time: { created: 2e12 } } };
  const part = (id, data, time_updated = 1) => ({
    table: "part",
    id,
    message_id: "msg_z",
    ...place,
    time_updated,
    data,
  });
  const call = { type: "tool", tool: "bash", callID: "c", state: { status: "running" } };
  insertRows(database, [
    message,
    part("prt_y", call),
    part("prt_z", { type: "text", text: "Hal", time: { start: 1 } }),
  ]);
  const early = await read(it, path, { isGrowing: true });
  expect(early.lines.at(-1)).toBe("assistant: bash(c)");
  insertRows(database, [part("prt_z", { type: "text", text: "Half.", time: { start: 1, end: 2 } }, 2)]);
  const later = await read(it, path, { isGrowing: true });
  expect(later.lines).toEqual([...early.lines, "assistant: Half."]);
  expect(new Set([whole, early, later].map(({ row }) => row.stamp)).size).toBe(3);

  database.close();
  expect((await read(it, path)).lines).toEqual(later.lines);
  expect((await read(it, join(copy, "opencode.db"))).lines).toEqual(whole.lines);
  expect([readdirSync(folder).length, readdirSync(copy)]).toEqual([1, ["opencode.db", "opencode.db-wal"]]);

  const broken = dirname(save(it.folder(), "broken.db", readFileSync(path).subarray(0, 5000)));
  openOpencode(join(broken, "other.db"), [{ table: "notes", id: "1" }]).close();
  expect((await importPath(it, broken)).skipped.map(({ kind, reason }) => `${kind}: ${reason}`).sort()).toEqual([
    expect.stringMatching(/^failed: The database cannot be read: .*malformed/),
    expect.stringMatching(/^other/),
  ]);
});

test("a subagent that is still at work is shown under its call", async () => {
  const it = await install();
  const [folder, rows] = [it.folder(), opencodeRows()];
  cpSync(dirname(geminiFile()), folder, { recursive: true });
  save(folder, basename(geminiFile()), readFileSync(geminiFile(), "utf8").split(/^.*"agentId"/m)[0]);
  const { state } = rows.find(({ data }) => data?.tool === "task").data;
  Object.assign(state, { status: "running", time: {} });
  openOpencode(join(folder, "opencode.db"), rows).close();
  const { chats, missing } = await importPath(it, folder);
  const shown = await Promise.all(chats.map(async (chat) => lines(await it.messages(chat)).join("\n")));
  expect([shown.filter((text) => /^\[\w+\] tool: .*=[^=]*deep/m.test(text)).length, missing]).toEqual([2, []]);
});

test("what opencode deletes after an undo stays here as a branch", async () => {
  const it = await install();
  const path = join(it.folder(), "opencode.db");
  const [, fork] = opencodeRows();
  const rows = opencodeRows().filter(({ session_id }) => session_id === fork.id);
  const database = openOpencode(path, [{ ...fork, revert: null }, ...rows]);
  onTestFinished(() => database.close());
  const [chat] = (await importPath(it, path)).chats;
  const { messageID } = JSON.parse(fork.revert);
  database.exec(`update message set id = id || 'x' where id >= '${messageID}';
    update part set id = id || 'x', message_id = message_id || 'x', data = replace(data, 'mistake', 'better')
    where message_id >= '${messageID}'`);
  await importPath(it, path);
  expect(said(await it.messages(chat), "user")).toEqual(["work", "forked", "better"]);
  expect((await it.get(`/api/chats/${chat.id}/branches`)).items).toHaveLength(2);
});

test("opencode's older files and its exports read as its database does", async () => {
  const it = await install();
  const [session, ...rows] = opencodeRows();
  const info = { id: session.id, projectID: "global", directory: session.directory, title: session.title };
  const recordsIn = (table, field, id) =>
    rows.filter((row) => row.table === table && row[field] === id).map(({ id, data }) => ({ id, ...data }));
  const messages = recordsIn("message", "session_id", info.id).map((info) => ({
    info,
    parts: recordsIn("part", "message_id", info.id),
  }));
  const folder = it.folder();
  const put = (place, record) => save(folder, `${place}/${record.id}.json`, JSON.stringify(record, null, 2));
  for (const message of messages) {
    put(`message/${info.id}`, message.info);
    for (const part of message.parts) put(`part/${message.info.id}`, part);
  }
  const { lines } = await read(it, saveOpencode(it.folder()));
  for (const path of [
    put("session/global", info),
    save(folder, "export.json", JSON.stringify({ info, messages }, null, 2)),
  ])
    expect(await read(it, path)).toMatchObject({ lines, opening: { folder: "/home/me/shop" } });
});

test("Gemini CLI's older file is read whole or cut off, and is the same chat once it goes on in lines", async () => {
  const it = await install();
  const projectHash = createHash("sha256").update("/no/shop").digest("hex");
  const result = [{ functionResponse: { id: "r", name: "read_file", response: { output: "one" } } }];
  const toolCalls = [{ id: "r", name: "read_file", args: { absolute_path: "/no/shop/src/a.txt" }, result }];
  const messages = [
    { id: "1", type: "user", content: "look" },
    {
      id: "2",
      type: "gemini",
      content: "Looking.",
      model: "gemini-2.5-pro",
      toolCalls,
      tokens: { input: 9, output: 1 },
    },
    { id: "3", type: "gemini", content: "Seen.", model: "gemini-2.5-pro" },
  ];
  const header = { sessionId: "s", projectHash, summary: "A look" };
  const text = JSON.stringify({ ...header, messages }, null, 2);
  const folder = it.folder();
  const shown = ["user: look", "assistant: Looking.", "assistant: read_file(r)", "tool: r=one", "assistant: Seen."];
  const cut = await read(it, save(it.folder(), "cut.json", text.slice(0, -30)));
  expect(cut).toMatchObject({ lines: shown.slice(0, -1), damage: [{ detail: expect.stringContaining("cut off") }] });
  const flawed = await read(it, save(it.folder(), "flawed.json", text.replace('"input": 9', '"input": NaN')));
  expect(flawed).toMatchObject({ lines: [shown[0], shown.at(-1)], damage: [{ line: 11 }] });
  const { chats, missingFolders } = await importPath(it, save(folder, "session.json", text));
  expect([chats[0].title, missingFolders[0].path]).toEqual(["A look", "/no/shop"]);
  save(
    folder,
    "session.jsonl",
    jsonLines([header, ...messages, { id: "4", type: "user", content: [{ text: "more" }] }]),
  );
  expect(await importPath(it, folder)).toMatchObject({ chats: [], missing: [] });
  expect(lines(await it.messages(chats[0]))).toEqual([...shown, "user: more"]);
});

test("the variables that move each program's chats are followed", () => {
  const env = { GEMINI_CLI_HOME: "/g", XDG_DATA_HOME: "/x", OPENCODE_DB: "my.db", PI_CODING_AGENT_DIR: "~/p" };
  expect(
    formats.flatMap((format) => format.usualPaths("/me", { ...env, SENPI_CODING_AGENT_SESSION_DIR: "/s" })),
  ).toEqual(
    expect.arrayContaining([
      "/g/.gemini/tmp",
      "/x/opencode/my.db",
      "/me/p/sessions",
      "/me/.senpi/agent/sessions",
      "/s",
    ]),
  );
});
