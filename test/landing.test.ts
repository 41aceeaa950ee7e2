import { expect, test } from "vitest";
import { bash, claude, how, install, isRunning, other, timesSent } from "./harness/index.ts";

test.each([
  [claude, "session", "done delta/prefix_matched"],
  [other, "batch", "done reattach/batch_mode"],
])(
  "on %s in %s mode, a chat keeps its own history whichever neighbour is deleted or archived",
  async (model, driveMode, goesOn) => {
    const t = await install();
    const project = await t.project({ model, driveMode });
    const chats = {};
    for (const word of ["older", "apple", "archived", "newest"]) {
      chats[word] = await t.chat(project);
      await t.say(chats[word], `The codeword is ${word}-42`);
    }

    for (const remove of [
      () => t.delete(`/api/chats/${chats.newest.id}`),
      () => t.delete(`/api/chats/${chats.older.id}`),
      () =>
        t.say(chats.archived, "Used last").then(() => t.patch(`/api/chats/${chats.archived.id}`, { archived: true })),
    ]) {
      await remove();
      const turn = await t.say(chats.apple, "Which codeword?");
      expect([turn.chatId, how(turn)]).toEqual([chats.apple.id, goesOn]);
      expect(t.lastRequest.text.match(/^The codeword is \w+-42/gm)).toEqual(["The codeword is apple-42"]);
      expect(t.lastRequest.text).not.toMatch(/(older|archived|newest)-42/);
    }

    const ids = async (view) =>
      (await t.get(`/api/projects/${project.id}/chats?view=${view}`)).items.map(({ id }) => id);
    expect(await ids("active")).toEqual([chats.apple.id]);
    expect(await ids("archived")).toEqual([chats.archived.id]);
    expect((await ids("trash")).sort()).toEqual([chats.older.id, chats.newest.id].sort());
  },
);

test("deleting a chat in mid-turn stops its turns and its commands, and harms no other", async () => {
  const t = await install();
  const project = await t.project();
  const [doomed, neighbour] = [await t.chat(project), await t.chat(project)];
  t.api.use(({ prompt, toolResults }) => {
    if (toolResults.length > 0) return undefined;
    return prompt === "hang" ? bash("echo $$ > pid; exec sleep 600") : bash("until [ -e go ]; do sleep 0.05; done");
  });
  const turns = [await t.send(doomed, "hang"), await t.send(doomed, "queued behind it")];
  const waiting = await t.send(neighbour, "wait");
  const pid = await t.pidIn(project);

  await t.delete(`/api/chats/${doomed.id}`);
  for (const turn of turns) expect((await t.ended(turn)).status).toBe("stopped");
  await expect.poll(() => isRunning(pid)).toBe(false);
  t.folder({ go: "" }, project.path);
  expect((await t.ended(waiting)).status).toBe("done");
  expect(await t.request("POST", `/api/chats/${doomed.id}/turns`, { text: "hello?" })).toMatchObject({ status: 410 });
  expect(t.api.requests.some(({ text }) => text.includes("queued behind it"))).toBe(false);
});

test("a chat comes back from the trash or the archive with its history and its cache", async () => {
  const t = await install();
  const chat = await t.chat();
  await t.say(chat, "Remember plum");
  await t.delete(`/api/chats/${chat.id}`);
  await t.post(`/api/chats/${chat.id}/restore`);
  expect(how(await t.say(chat, "Restored"))).toBe("done reattach/session_shutdown");

  await t.patch(`/api/chats/${chat.id}`, { archived: true, title: "Plums" });
  expect(how(await t.say(chat, "Unarchived"))).toBe("done reattach/session_shutdown");
  expect(timesSent(t.lastRequest, "You said: Remember plum")).toBe(1);
  expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(2000);
  expect(await t.get(`/api/chats/${chat.id}`)).toMatchObject({ archived: false, title: "Plums" });
});

test("folders with dots, spaces and other scripts work, and never share history", async () => {
  const t = await install();
  const chats = [];
  for (const name of ["my.app", "my app", "日本語", "中国語"]) {
    const chat = await t.chat(await t.project({ path: t.folder({}, name), driveMode: "batch" }));
    await t.say(chat, `I am in <${name}>`);
    chats.push([name, chat]);
  }
  for (const [name, chat] of chats) {
    expect(how(await t.say(chat, "Where?"))).toBe("done reattach/batch_mode");
    expect(new Set(t.lastRequest.text.match(/I am in <.+>/g))).toEqual(new Set([`I am in <${name}>`]));
  }
});
