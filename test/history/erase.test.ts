import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createEngine } from "../../src/engine/engine.ts";
import { eraseChats } from "../../src/engine/erase.ts";
import { openHistory } from "../../src/history/history.ts";
import { readConfig } from "../../src/setup/config-file.ts";
import { openCore } from "../../src/setup/core.ts";
import { bash, install, other, timesSent } from "../harness/index.ts";
import { lines } from "./transcripts.ts";

/** Erases with the server stopped, since only the engine's own layers are given `eraseChats`. */
async function erase(it, ...chats) {
  await it.stop();
  const { env, dataFolder } = it;
  const core = await openCore({ config: readConfig(dataFolder), env, dataFolder }, { info() {}, error() {} });
  const { history, close } = await openHistory(core, { dataFolder, env });
  await history.search({ q: "everything is indexed by now", limit: 1 });
  for (const { id } of chats) await createEngine(core).chats.trash(id);
  await eraseChats(
    core,
    chats.map(({ id }) => id),
  );
  const holding = filesHolding(dataFolder, /zebracorn/i);
  await Promise.all([close(), core.workers.close()]).finally(core.store.close);
  await it.start();
  return holding;
}

function filesHolding(folder, pattern) {
  const files = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((each) => each.isFile());
  return files
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((file) => pattern.test(readFileSync(file, "latin1")));
}

const found = async (it, q) => (await it.get(`/api/search?q=${q}`)).items.map(({ chatId }) => chatId);

test("no file of the data folder holds an erased chat's text", async () => {
  const it = await install();
  const [chat, neighbour] = [await it.chat(), await it.chat()];
  const file = await it.post("/api/files", Buffer.from("zebracorn in a file"));
  const subagent = { description: "dig", prompt: "dig for the zebracorn", run_in_background: false };
  it.api.next(bash("yes zebracorn | head -20000"), { toolCalls: [{ name: "Agent", input: subagent }] }, "a zebracorn!");
  await it.say(chat, "zebracorn?", { files: [{ hash: file.hash }] });
  await it.say(neighbour, "horses");
  expect(await found(it, "zebracorn")).toContain(chat.id);

  expect(await erase(it, chat)).toEqual([]);
  expect((await it.request("GET", `/api/chats/${chat.id}`)).status).toBe(404);
  expect(await found(it, "zebracorn")).toEqual([]);
  await it.say(neighbour, "and?");
  expect(timesSent(it.lastRequest, "horses")).toBe(2);
});

test("what a fork shares is spared, found in the fork, and erased with the last of the family", async () => {
  const it = await install();
  const parent = await it.chat(undefined, { model: other, title: "Parent" });
  const file = await it.post("/api/files", Buffer.from("shared file"));
  it.api.next("first reply", "zebracorn");
  await it.say(parent, "shared prompt", { files: [{ hash: file.hash }] });
  await it.say(parent, "second prompt");
  const messages = await it.messages(parent);
  const forkAt = (chat, index) => it.post(`/api/chats/${chat.id}/fork`, { afterEntry: messages[index].id });
  const [midTurn, sibling] = [await forkAt(parent, 2), await forkAt(parent, 1)];
  const grandchild = await forkAt(midTurn, 2);

  expect(await erase(it, parent, midTurn)).toEqual([]);
  expect(lines(await it.messages(grandchild))).toEqual(lines(messages.slice(0, 3)));
  expect(await found(it, "second")).toEqual([grandchild.id]);
  await erase(it, grandchild);
  expect(filesHolding(it.dataFolder, /second prompt/)).toEqual([]);
  await it.say(sibling, "go on");
  expect(timesSent(it.lastRequest, "shared file")).toBe(1);
  await erase(it, sibling);
  expect(filesHolding(it.dataFolder, /shared (file|prompt)/)).toEqual([]);
});
