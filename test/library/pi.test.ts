import { expect, test } from "vitest";
import { claude, install, timesSent } from "../harness/index.ts";
import { setUpPi } from "../harness/pi.ts";
import { importPath } from "../history/transcripts.ts";
import { call } from "./host.ts";

test("pi keeps Claude's cache through its picker, restarts, forks and tree, and each session is one chat", async () => {
  const t = await install();
  const startPi = setUpPi(t);
  const { path, id: projectId } = await t.project({
    path: t.folder({ "a.txt": "kiwi", "b.txt": "plum", "c.txt": "lime" }),
  });
  const chats = async () => (await t.get("/api/chats")).items;
  const edit = call("edit", { path: "a.txt", edits: JSON.stringify([{ oldText: "kiwi", newText: "fig" }]) });
  t.api.use(({ prompt, toolResults }) => {
    if (toolResults.length > 0) return undefined;
    if (prompt.endsWith("Edit")) return { thinking: "Hm.", text: "I will.", toolCalls: [edit] };
    if (prompt.startsWith("Read ")) return { toolCalls: [call("read", { path: prompt.slice(5) })] };
    return prompt.length > 200 ? "Noted." : undefined;
  });
  let pi = startPi(path);
  const second = startPi(path);
  /** Returns what pi showed for a prompt that Claude answered from its cache. */
  async function sayCached(text) {
    const { shown, content } = await pi.say(text);
    expect(content).toEqual([{ type: "text", text: `You said: ${text}` }]);
    expect(t.lastRequest.format).toBe("anthropic");
    expect(t.lastRequest.cache.readBytes, text).toBeGreaterThan(50_000);
    expect(t.lastRequest.cache.uncachedBytes, text).toBeLessThan(2000);
    return shown;
  }
  const entryOf = async (text) => (await pi.send("get_fork_messages")).messages.find((it) => it.text === text).entryId;

  const first = await pi.say(`${"A long document. ".repeat(3000)}Edit`);
  expect(first).toMatchObject({ shown: ["bootstrap (new_chat)"], stopReason: "stop" });
  expect(first.usage.cost.total).toBeGreaterThan(0);
  expect(t.lastRequest.tools).toEqual(["bash", "edit", "read", "write"]);
  expect(t.lastRequest.toolResults).toMatchObject([{ isError: false }]);

  await pi.choose("elsewhere", "m");
  await pi.choose("throughline", "other/scripted");
  await pi.choose("throughline", claude);
  expect(await sayCached("After the picker")).toEqual([]);

  await pi.choose("elsewhere", "m");
  await pi.say("Read b.txt");
  await pi.choose("throughline", claude);
  expect(await sayCached("Back")).toEqual(["reattach (model_selected)"]);
  expect(timesSent(t.lastRequest, "plum")).toBe(1);

  // The file comes after the conversation here, and before it in the second pi and in the fork.
  const { sessionFile } = await pi.send("get_state");
  expect(await importPath(t, sessionFile)).toMatchObject({ chats: [], skipped: [{ kind: "known" }] });
  expect(await chats()).toMatchObject([{ id: first.throughline.chatId, projectId }]);
  await t.request("PUT", "/api/following", { enabled: true });
  await second.choose("elsewhere", "m");
  await second.say("Hello");
  await expect.poll(chats).toHaveLength(2);
  await second.choose("throughline", claude);
  const inWebApp = await t.chat({ id: projectId }, { model: "other/scripted" });
  const [known, unseen, turn] = await Promise.all([pi.say("At once"), second.say("New here"), t.say(inWebApp, "Web")]);
  expect([known.shown, unseen.shown[0], turn.reply]).toEqual([[], "rebuild (registry_miss)", "You said: Web"]);
  const unseenChat = { id: unseen.throughline.chatId };
  const texts = (await t.messages(unseenChat)).flatMap(({ blocks }) => blocks.flatMap(({ text }) => text ?? []));
  expect(texts).toEqual(["Hello", "You said: Hello", "New here", "You said: New here"]);

  t.api.next({ error: { status: 400, message: "prompt is too long: 250000 tokens > 200000 maximum" } });
  expect((await second.say("Too much")).shown).toEqual([expect.stringContaining("a summary")]);

  // A turn that pi leaves while a tool runs does not stay open.
  t.api.next({ toolCalls: [call("bash", { command: "sleep 60" })] });
  const stopped = second.say("Wait");
  await expect.poll(() => second.seen.some(({ type }) => type === "tool_execution_start")).toBe(true);
  await second.send("abort");
  expect((await stopped).stopReason).toBe("aborted");
  await expect.poll(async () => (await t.get(`/api/chats/${unseenChat.id}`)).status).toBe("idle");

  // The second pi knows this session only from its file, as the first would after a restart.
  await pi.choose("elsewhere", "m");
  await pi.say("Read c.txt");
  await pi.kill();
  pi = second;
  await pi.send("switch_session", { sessionPath: sessionFile });
  await pi.choose("throughline", claude);
  expect(await sayCached("Back again")).toEqual(["reattach (model_selected)"]);
  expect(timesSent(t.lastRequest, "lime")).toBe(1);

  await pi.send("prompt", { message: `/goto ${await entryOf("Back again")}` });
  expect(await sayCached("Another way")).toEqual(["fork (branch_diverged)"]);
  expect(timesSent(t.lastRequest, "Back again")).toBe(0);
  expect(await chats()).toHaveLength(3);

  await pi.send("fork", { entryId: await entryOf("Another way") });
  await expect.poll(chats).toHaveLength(4);
  expect(await sayCached("In a fork")).toEqual(["fork (tainted_fork)"]);

  await pi.send("compact");
  const compacted = await pi.say("Compacted");
  expect(compacted.shown[0]).toBe("fork (tainted_compaction)");
  await expect.poll(async () => (await t.get("/api/following")).waiting).toBe(0);
  const ids = [first, compacted, unseen].map(({ throughline }) => throughline.chatId);
  expect((await chats()).map(({ id }) => id).sort()).toEqual([...ids, inWebApp.id].sort());
  expect(t.refusals()).toEqual([]);
}, 120_000);
