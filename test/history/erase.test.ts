import { existsSync } from "node:fs";
import { relative } from "node:path";
import { expect, test } from "vitest";
import { bash, install, other, timesSent } from "../harness/index.ts";
import { filesHolding } from "../projects/repositories.ts";
import { lines, save } from "./transcripts.ts";

/** Gives the files that still hold the word "zebracorn". */
async function erase(it, ...chats) {
  await it.get("/api/search?q=everything+is+indexed+by+now");
  for (const { id } of chats) await it.delete(`/api/chats/${id}`);
  await it.delete("/api/trash");
  return filesHolding(it.dataFolder, "zebracorn");
}

const tool = (name, input) => ({ toolCalls: [{ name, input }] });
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

test("the output of a background command goes with its chat", async () => {
  const it = await install();
  const chat = await it.chat();
  it.api.next(bash("echo zebracorn; sleep 600", { run_in_background: true }));
  await it.say(chat, "Start it");
  const [output] = /\/\S+\.output/.exec(it.lastRequest.toolResults[0].text);
  expect(existsSync(output)).toBe(true);
  await erase(it, chat);
  expect(existsSync(output)).toBe(false);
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
  expect(filesHolding(it.dataFolder, "second prompt")).toEqual([]);
  await it.say(sibling, "go on");
  expect(timesSent(it.lastRequest, "shared file")).toBe(1);
  await erase(it, sibling);
  for (const text of ["shared file", "shared prompt"]) expect(filesHolding(it.dataFolder, text)).toEqual([]);
});

test("the agent's tasks and plans go with their chat, and its memory of a folder with the last chat there", async () => {
  const it = await install();
  const project = await it.project();
  const [chat, neighbour] = [await it.chat(project), await it.chat(project)];
  it.api.next(tool("EnterPlanMode", {}), "Planning.");
  await it.say(chat, "plan");
  const told = it.lastRequest.system + it.lastRequest.text;
  const [plan, memory] = [/\/\S+\/plans\/\S+\.md/.exec(told)[0], `${/\/\S+\/memory\//.exec(told)[0]}MEMORY.md`];
  it.api.next(tool("TaskCreate", { subject: "Feed the zebracorn", description: "Twice" }), "Noted.");
  const fork = await it.post(`/api/chats/${chat.id}/fork`, { afterTurn: (await it.say(chat, "note this")).id });
  await it.say(fork, "go on");
  for (const file of [plan, memory]) save("", file, "The user keeps a zebracorn.");
  expect(filesHolding(it.dataFolder, "zebracorn")).toContainEqual(expect.stringContaining("tasks/"));

  expect(await erase(it, fork)).toContain(relative(it.dataFolder, plan));
  expect(await erase(it, chat)).toEqual([relative(it.dataFolder, memory)]);
  expect(await erase(it, neighbour)).toEqual([]);
});
