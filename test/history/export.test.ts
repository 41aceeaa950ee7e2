import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { bash, driveModes, how, install, other, timesSent } from "../harness/index.ts";
import { runSql } from "../harness/sql.ts";
import { claudeSession, image, importChat, importPath, lines, save } from "./transcripts.ts";

const exported = (it, chat, format) => it.get(`/api/chats/${chat.id}/export?format=${format}`);
const bring = (it, archive) => importPath(it, save(it.folder(), "export", JSON.stringify(archive, null, 2)));

async function awkwardChat(it) {
  const session = claudeSession();
  session.user([await image(4, 4), { type: "text", text: "<script>alert(1)</script> 日本語" }]);
  session.assistant([{ type: "thinking", thinking: "pondering" }]);
  session.call("t", { command: ["cat", "README.md"], workdir: "/shop" });
  session.result("t", "```\n</pre><img src=x onerror=alert(1)>\n```");
  session.assistant("![spy](https://example.com/a.png) [go](javascript:alert(1)) **strong**\n\n```js\ncut off");
  return importChat(it, session.exchange("last prompt", "last reply"));
}

test("Markdown holds the whole chat, and no message can swallow the next", async () => {
  const it = await install();
  const { body, headers } = await it.request("GET", `/api/chats/${(await awkwardChat(it)).id}/export`);
  expect(headers.get("content-disposition")).toBe(
    `attachment; filename*=UTF-8''script-alert-1-script-${encodeURIComponent("日本語")}.md`,
  );
  const html = new MarkdownIt().render(body);
  expect(html.match(/<h2>\w+/g)).toEqual(["<h2>User", "<h2>Assistant", "<h2>User", "<h2>Assistant"]);
  expect(html).toContain('<code class="language-text">```\n&lt;/pre&gt;');
  for (const text of ["pondering", "README.md", '<img src="data:image/png;base64,']) expect(html).toContain(text);
});

test("the HTML page holds its images, and nothing that loads or runs", async () => {
  const it = await install();
  const html = await exported(it, await awkwardChat(it), "html");
  expect(html.match(/<(script|img|link|iframe)[^,>]*/g)).toEqual(['<img alt="image/png" src="data:image/png;base64']);
  expect(html).not.toContain('href="javascript');
  for (const text of ["<strong>strong</strong>", "&lt;script&gt;", "pondering", "cat README.md", "last reply"])
    expect(html).toContain(text);
});

test.each(driveModes)("JSON imports back without loss, and the model gets the same bytes (%s)", async (driveMode) => {
  const here = await install();
  const there = await install({ env: { ANTHROPIC_BASE_URL: here.api.url } });
  const project = await here.project({ driveMode });
  await there.project({ driveMode, path: project.path });
  const chat = await here.chat(project, { title: "Round trip", starred: true });
  const file = await here.post("/api/files", Buffer.from((await image(4, 4)).source.data, "base64"));
  here.api.next({ thinking: "hm", ...bash("echo tool output") }, "half \ud83d and \0");
  const first = await here.say(chat, "first", { files: [{ hash: file.hash }] });
  await here.say(chat, "abandoned");
  await here.post(`/api/chats/${chat.id}/rewind`, { afterTurn: first.id });
  await here.say(chat, "elsewhere", { model: other });
  await here.say(chat, "back");

  const archive = await exported(here, chat, "json");
  expect((await bring(there, archive)).chats).toMatchObject([{ id: chat.id, title: "Round trip" }]);
  expect(await exported(there, chat, "json")).toEqual(archive);
  for (const part of ["messages", "turns", "branches"]) {
    const path = `/api/chats/${chat.id}/${part}`;
    expect((await there.get(path)).items).toEqual((await here.get(path)).items);
  }
  const before = here.lastRequest.messages;
  expect(how(await there.say(chat, "and on"))).toBe("done rebuild/imported");
  expect(here.lastRequest.messages.slice(0, before.length)).toEqual(before);
  expect(here.refusals()).toEqual([]);

  expect((await bring(here, archive)).skipped).toMatchObject([{ kind: "known" }]);
  expect((await bring(here, await exported(there, chat, "json"))).skipped).toMatchObject([{ kind: "appended" }]);
  await here.say(chat, "home again");
  expect(timesSent(here.lastRequest, "You said: and on")).toBe(1);
});

test("relatives that are imported apart still spare each other's entries", async () => {
  const [here, there] = [await install(), await install()];
  const family = [await here.chat(undefined, { model: other })];
  for (const word of ["one", "two"]) {
    const turn = await here.say(family.at(-1), word);
    family.push(await here.post(`/api/chats/${family.at(-1).id}/fork`, { afterTurn: turn.id }));
  }
  await bring(there, await exported(here, family[2], "json"));
  const { id } = await bring(there, await exported(here, family[0], "json"));
  expect((await there.delete(`/api/imports/${id}`)).chats).toEqual([]);
  expect(lines(await there.messages(family[2]))).toEqual(lines(await here.messages(family[2])));
});

test("a damaged export is refused whole, with its cause", async () => {
  const [here, there] = [await install(), await install()];
  const archive = await exported(here, await awkwardChat(here), "json");
  const reordered = Object.fromEntries(Object.entries(archive).reverse());
  expect((await bring(here, reordered)).skipped).toMatchObject([{ kind: "known" }]);
  const folder = there.folder({
    a: JSON.stringify(archive).slice(0, -20),
    b: JSON.stringify({ ...archive, version: 2 }),
    c: JSON.stringify({ ...archive, entries: archive.entries.slice(1) }),
    d: JSON.stringify({ ...archive, files: {} }),
  });
  const { skipped } = await importPath(there, folder);
  expect(skipped.map(({ reason }) => reason)).toEqual(
    [/cut off/, /version/, /out of place/, /is missing/].map((cause) => expect.stringMatching(cause)),
  );
  expect((await there.get("/api/projects")).items).toEqual([]);
});

test("a chat that moves by its export is still known as its transcript's, in either order", async () => {
  const [here, there, elsewhere] = [await install(), await install(), await install()];
  const session = claudeSession().exchange("one", "1");
  const chat = await importChat(here, session);
  const archive = await exported(here, chat, "json");
  const file = save(here.folder(), "chat.jsonl", session.exchange("two", "2"));

  await bring(there, archive);
  expect(await importPath(there, file)).toMatchObject({ chats: [], skipped: [{ kind: "appended", chatId: chat.id }] });
  expect(lines(await there.messages(chat))).toEqual(["user: one", "assistant: 1", "user: two", "assistant: 2"]);

  // The export may hold turns that the transcript lacks, so it is not passed over.
  const [{ id }] = (await importPath(elsewhere, file)).chats;
  expect((await bring(elsewhere, archive)).chats).toMatchObject([{ id: chat.id }]);
  expect((await importPath(elsewhere, file)).skipped).toMatchObject([{ kind: "known", chatId: id }]);
});

test("a chat that is erased and imported again has its own settings, and asks as it did", async () => {
  const it = await install();
  const settings = { permissions: "ask", model: other, thinking: "low", continuity: false, account: "default" };
  const marks = { title: "Careful", starred: true };
  const path = it.folder();
  await it.project({ path, name: "Another in the same folder" });
  const chat = await it.chat(await it.project({ path }), { ...settings, ...marks });
  await it.say(chat, "hello");
  const archive = await exported(it, chat, "json");
  await it.delete(`/api/chats/${chat.id}`);
  await it.delete("/api/trash");

  await bring(it, archive);
  expect(await it.get(`/api/chats/${chat.id}`)).toMatchObject({ ...settings, ...marks, projectId: chat.projectId });
  it.api.next(bash("touch ran"));
  await it.send(chat, "go on");
  expect((await it.approval(chat)).request).toMatchObject({ tool: "Bash" });
});

test("an imported chat is no wider than it was, nor than the project that it lands in", async () => {
  const [here, there] = [await install(), await install()];
  const asReleased = ({
    chat: { permissions, effectivePermissions, account, ...chat },
    project: { path },
    ...rest
  }) => ({
    ...rest,
    chat,
    project: { path },
  });
  const cases = [
    { from: "ask", own: null, into: "allow", is: "ask" },
    { from: "plan", own: null, into: "ask", is: "plan" },
    { from: "allow", own: null, into: "allow", is: null },
    { from: "allow", own: null, into: "ask", is: null },
    { from: "ask", own: "allow", into: "ask", is: "ask" },
    { from: "ask", own: "acceptEdits", into: "allow", is: "acceptEdits" },
    { from: "allow", own: "ask", into: "plan", is: "plan" },
    { from: "allow", own: "ask", into: "allow", form: asReleased, is: "ask" },
    { from: "allow", own: null, terms: { permissions: "plan" }, into: "allow", is: "plan" },
    { from: "allow", own: null, parent: "ask", into: "allow", is: "ask" },
  ];
  for (const each of cases) {
    const project = await here.project({ permissions: each.from });
    await there.project({ permissions: each.into, path: project.path });
    const chat = await here.chat(project, { permissions: each.own, model: other });
    const terms = each.terms && { ...each.terms, startedBy: { kind: "trigger", id: null, label: "Nightly" } };
    await here.ended(await here.library.send(chat.id, { text: "hello" }, undefined, terms));
    if (each.parent) {
      const parent = await here.chat(project, { permissions: each.parent });
      const columns = `"chatId", "parentId", "errandId", depth`;
      await runSql(here, `insert into children (${columns}) values ('${chat.id}', '${parent.id}', 'root run', 1)`);
    }
    const archive = await exported(here, chat, "json");
    await bring(there, each.form?.(archive) ?? archive);
    expect({ ...each, is: (await there.get(`/api/chats/${chat.id}`)).permissions }).toEqual(each);
  }
});

test("a project that an export makes has the old one's limits and none of its grants", async () => {
  const [here, there] = [await install(), await install()];
  const project = await here.project({ name: "Shop", allowRules: ["Bash"], denyRules: ["Read(./.env)"] });
  const archive = await exported(here, await here.chat(project), "json");
  const { id } = await bring(there, { ...archive, project, chat: { ...archive.chat, account: "unknown here" } });
  expect((await there.get("/api/projects")).items).toMatchObject([
    { name: "Shop", permissions: "ask", allowRules: [], denyRules: ["Read(./.env)"], trusted: null },
  ]);
  expect(await there.get(`/api/chats/${archive.chat.id}`)).toMatchObject({ account: null });
  expect((await there.delete(`/api/imports/${id}`)).keptProjects).toEqual([]);
});
