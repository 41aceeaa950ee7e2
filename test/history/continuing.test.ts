import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { summariseImport, summarisePreview } from "../../src/wording/import.ts";
import { claude, how, install, other, startInstallation, timesSent } from "../harness/index.ts";
import { claudeSession, image, importChat, importPath, lacksRealTranscripts, realTranscripts } from "./transcripts.ts";

const imagesIn = (request) => JSON.stringify(request.body).match(/"type":"image(_url)?"/g)?.length ?? 0;

async function unrulySession(cwd) {
  const session = claudeSession({ cwd });
  session.user([await image(8, 8, "image/jpeg"), await image(9000, 2), { type: "text", text: "half \ud83d and \0" }]);
  session.assistant([
    { type: "thinking", thinking: "unsigned" },
    { type: "redacted_thinking", data: "x" },
    { type: "text", text: "" },
  ]);
  for (const [index, id] of ["functions.Bash:0", "twice", "twice", "x".repeat(90)].entries()) {
    session.call(id, "not an object", { name: "my tool!", model: "kimi-k2" });
    session.result(id, `outcome ${index}`);
  }
  session.call("never answered");
  session.user("   ");
  session.result("never called", "outcome 4");
  session.user([{ type: "image", source: { type: "base64", media_type: "image/png", data: "bm90IGFuIGltYWdl" } }]);
  return session;
}

test.each([claude, other])("a history that the API would refuse goes on with %s", async (model) => {
  const it = await install({ config: { models: { [other]: { vision: true } } } });
  const chat = await importChat(it, await unrulySession((await it.project()).path));
  expect(how(await it.say(chat, "go on", { model }))).toBe("done rebuild/imported");
  expect([0, 1, 2, 3, 4].map((index) => timesSent(it.lastRequest, `outcome ${index}`))).toEqual([1, 1, 1, 1, 1]);
  expect(imagesIn(it.lastRequest)).toBe(1);
  await it.restart();
  expect((await it.say(chat, "and on", { model })).status).toBe("done");
  expect(it.lastRequest.cache.uncachedBytes).toBeLessThan(1000);
  expect(it.refusals()).toEqual([]);
});

test("after a compaction the model gets the summary, what it preserved, and what followed", async () => {
  const it = await install();
  const session = claudeSession().exchange("forgotten", "ok").exchange("preserved", "ok");
  const compactMetadata = { preservedSegment: { headUuid: session.records[2].uuid } };
  const logicalParentUuid = session.records[3].uuid;
  session.add({ type: "system", subtype: "compact_boundary", parentUuid: null, logicalParentUuid, compactMetadata });
  session.user("condensed", { isCompactSummary: true });
  const chat = await importChat(it, session.exchange("afterwards", "ok"));
  expect(await it.messages(chat)).toHaveLength(7);
  for (const model of [claude, other]) {
    await it.say(chat, "go on", { model });
    const words = ["forgotten", "condensed", "preserved", "afterwards"];
    expect(words.map((word) => timesSent(it.lastRequest, word))).toEqual([0, 1, 1, 1]);
  }
});

test("of more images than a request may hold, the newest are sent", async () => {
  const it = await install();
  const session = claudeSession();
  const [small, wide] = [await image(4, 4), await image(3000, 4)];
  for (let count = 0; count < 110; count++) session.exchange([count === 109 ? wide : small], "seen");
  await it.say(await importChat(it, session), "go on");
  expect(imagesIn(it.lastRequest)).toBe(80);
  expect(it.refusals()).toEqual([]);
});

test.each([claude, other])("a result of many megabytes is kept whole, and the chat goes on with %s", async (model) => {
  const it = await install();
  const session = claudeSession();
  session.user("read the log");
  session.call("t");
  session.result("t", "log line\n".repeat(600_000));
  const chat = await importChat(it, session.exchange("thanks", "welcome"));
  expect((await it.messages(chat))[2].blocks[0].content[0].text).toHaveLength(5_400_000);
  it.api.use(() => "Fine.");
  expect((await it.say(chat, "go on", { model })).status).toBe("done");
  expect(it.lastRequest.text).toContain("welcome");
  expect(it.refusals().filter((refusal) => !refusal.includes("too long"))).toEqual([]);
});

describe.skipIf(lacksRealTranscripts())("real transcripts", () => {
  /** Read from the file by other means than the importer's. None of these files has a call on an abandoned branch. */
  function resultsIn(file) {
    const records = readFileSync(file, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    const sinceCompaction = records.slice(records.findLastIndex((record) => record.isCompactSummary) + 1);
    const blocks = sinceCompaction.flatMap((record) =>
      record.isSidechain ? [] : (record.message?.content ?? record.payload ?? record),
    );
    return blocks
      .filter(({ type }) => /^tool_result$|_call_output$/.test(type))
      .map(({ tool_use_id, call_id, content, output }) => ({ id: tool_use_id ?? call_id, content: content ?? output }));
  }

  let [it, firstPreview, done] = [];
  const preview = async () => summarisePreview(await it.post("/api/imports/preview", { path: realTranscripts }));
  beforeAll(async () => {
    // A smaller window would have the longest chats summarised, and then not every result is sent.
    const contextTokens = 1_000_000;
    const config = { models: { [other]: { contextTokens } }, pool: { maxProcesses: 2 } };
    it = await startInstallation({ config, api: { contextTokens: { scripted: contextTokens } } });
    firstPreview = await preview();
    done = await importPath(it, realTranscripts);
    return it.close;
  }, 120_000);

  test("every file is accounted for, and a second import makes no chat", async () => {
    expect(firstPreview).toContain("Found 53 transcripts");
    expect(summariseImport(done)).toContain(
      "Of 53 transcripts, 51 became chats and 2 only repeat chats that are here.",
    );
    expect(await preview()).toContain("53 transcripts were imported before.");
    const names = (await it.get("/api/projects")).items.map(({ name }) => name);
    expect(names).toEqual([...new Set(names)]);
    const files = readdirSync(realTranscripts, { recursive: true, withFileTypes: true }).filter((each) =>
      each.isFile(),
    );
    const reported = [...done.chats, ...done.skipped].map(({ file }) => file);
    expect(reported.sort()).toEqual(files.map(({ parentPath, name }) => join(parentPath, name)).sort());
    expect(done.skipped.filter(({ kind }) => kind === "failed")).toEqual([]);
    expect(done).toMatchObject({ damage: [], missing: [], counted: { calls: 1501, results: 1498 } });
    expect((await importPath(it, realTranscripts)).chats).toEqual([]);
  });

  test.each([claude, other])(
    "every chat goes on with %s, which gets each tool result",
    { timeout: 300_000 },
    async (model) => {
      expect(done.chats.length).toBeGreaterThan(40);
      for (const { id, file } of done.chats) {
        it.api.requests.length = 0;
        const turn = await it.say({ id }, "go on", { model });
        expect.soft([file, turn.status, turn.continuity.attempts, it.refusals()]).toEqual([file, "done", 1, []]);
        const sent = new Map(
          it.lastRequest.messages.flatMap(({ blocks }) => blocks).map((each) => [each.id, each.text]),
        );
        const lost = resultsIn(file).filter(({ id, content }) => {
          const text = typeof content === "string" ? content : (content.find((part) => part.text)?.text ?? "");
          return !sent.get(id)?.includes(text.trim().slice(0, 40));
        });
        expect.soft([file, lost.map((result) => result.id)]).toEqual([file, []]);
      }
    },
  );
});
