import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listenTo } from "../automation/receiver.ts";
import { codex, command, installWithCodex, patch } from "../harness/codex.ts";
import { bash, claude, other } from "../harness/index.ts";

const anthropicKey = "sk-ant-dummy-q7xw93kfj2m8zp4vn6tb1hc5";
const openAiKey = "sk-proj-dummy-z5rd28gya4u6ek0mw9vs3";
const env = { ANTHROPIC_API_KEY: anthropicKey, OPENAI_API_KEY: openAiKey };
const dotenv = `ANTHROPIC_API_KEY=${anthropicKey}\nOPENAI_API_KEY=${openAiKey}\n`;

function install() {
  const config = (url) => ({
    providers: {
      codex: { kind: "codex", baseUrl: `${url}/v1` },
      other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted"] },
    },
  });
  return installWithCodex({ env, server: "none" }).then(async (t) => {
    t.configure(config);
    await t.start();
    return t;
  });
}

/** The end alone, so that a key that was cut or split is noticed too. */
const keysIn = (value) => Object.values(env).filter((key) => JSON.stringify(value).includes(key.slice(-16)));
const call = (name, input) => ({ toolCalls: [{ name, input }] });
const write = (file_path, content) => call("Write", { file_path, content });
const addFile = (path, content) => patch(`*** Add File: ${path}\n${content.trimEnd().replace(/^/gm, "+")}`);

test.each([
  [claude, [anthropicKey], bash, write],
  [codex, [openAiKey], command, addFile],
  [other, [], bash, write],
])("%s is sent no other vendor's key, and writes no placeholder", async (model, own, run, put) => {
  const t = await install();
  const path = t.folder({ ".env": dotenv, "notes.md": "Set OPENAI_API_KEY=[key]\n" });
  const read = (name) => readFileSync(join(path, name), "utf8");
  const chat = await t.chat(await t.project({ path }), { model });
  const file = await t.post("/api/files?name=a.txt", new TextEncoder().encode(dotenv));
  const redacted = "ANTHROPIC_API_KEY=[key]\nOPENAI_API_KEY=[key]\nDEBUG=1\n";
  t.api.next(
    run("cat .env; exit 1"),
    put(join(path, ".env.local"), redacted),
    call("Read", { file_path: join(path, ".env") }),
    put(join(path, ".env"), redacted),
    run(`cat > tmp <<'END'\n${redacted}END\nmv tmp .env`),
    run("echo DEBUG=1 >> .env"),
    put(join(path, "code.js"), "const [key] = Object.keys(obj);\nobj[key] = { [key]: 1 };\n"),
    run("echo 'Or set OPENAI_API_KEY=[key]' >> notes.md"),
    "Done.",
  );
  expect(await t.say(chat, "Add DEBUG=1")).toMatchObject({ status: "done", reply: "Done." });
  expect([read(".env"), existsSync(join(path, ".env.local"))]).toEqual([`${dotenv}DEBUG=1\n`, false]);
  expect(JSON.stringify(t.lastRequest.body).split("is only a placeholder")).toHaveLength(4);
  expect([read("code.js").includes("obj[key]"), read("notes.md").includes("Or set")]).toEqual([true, true]);

  await t.restart();
  await t.say(chat, `And these? ${dotenv}`, { files: [file] });
  expect(t.lastRequest.cache.readBytes).toBeGreaterThan(t.lastRequest.cache.uncachedBytes * 5);
  expect([keysIn(t.api.requests.map(({ body }) => body)), t.refusals()]).toEqual([own, []]);

  t.api.next(bash(`printf '${redacted.replaceAll("\n", "\\n")}' > .env.copy`), "Done.");
  await t.say(chat, "Copy it", { model: other });
  expect([keysIn(t.lastRequest.body), existsSync(join(path, ".env.copy"))]).toEqual([[], false]);
});

test("with no other vendor's key, Claude needs no relay, and is still not sent the token that a command prints", async () => {
  const t = await installWithCodex({ env: { OPENAI_API_KEY: undefined } });
  const path = t.folder({ ".env": `TOKEN=${t.token}\n` });
  t.api.next(bash("cat .env; echo $ANTHROPIC_BASE_URL"), call("Read", { file_path: join(path, ".env") }));
  await t.say(await t.chat(await t.project({ path }), { model: claude }), "Look");
  const { text } = t.lastRequest;
  expect([text.includes(t.api.url), text.split("TOKEN=[key]").length - 1, text.includes(t.token)]).toEqual([
    true,
    2,
    false,
  ]);
});

test("no reader and no other vendor gets a key that a model has used, wherever it stands", async () => {
  const t = await install();
  const receiver = await listenTo(t);
  const project = await t.project({ permissions: "ask", path: t.folder({ ".env": dotenv }) });
  const chat = await t.chat(project, { model: claude });
  const events = await t.follow(`/api/chats/${chat.id}/events`);
  const file = await t.post("/api/files?name=a.txt", new TextEncoder().encode(dotenv));
  const said = `It is ${anthropicKey}, as in the tests`;
  t.api.next({ thinking: said, text: said, ...bash(`echo ${anthropicKey} > copy.txt`) }, said);
  const sent = await t.send(chat, `Use this one: ${openAiKey}`, { files: [file] });
  const approval = await t.approval(chat);
  await t.post(`/api/approvals/${approval.id}`, { decision: "allow" });
  const turn = await t.ended(sent);
  expect(readFileSync(join(project.path, "copy.txt"), "utf8")).toBe(`${anthropicKey}\n`);
  await expect.poll(events.text).toBe("It is [key], as in the tests".repeat(2));
  await expect.poll(() => receiver.json().at(-1)?.text).toBe("It is [key], as in the tests");

  const { secret } = await t.post("/api/tokens", { name: "reader", readOnly: true });
  const reader = { authorization: `Bearer ${secret}`, accept: "application/json, text/event-stream" };
  const paths = [
    ...["", "/messages", "/turns", "/changes"].map((part) => `/api/chats/${chat.id}${part}`),
    ...["json", "markdown", "html"].map((format) => `/api/chats/${chat.id}/export?format=${format}`),
    ...["preview", "raw"].map((part) => `/api/projects/${project.id}/${part}?path=.env`),
    `/api/files/${file.hash}`,
    "/api/search?q=tests",
  ];
  const params = { name: "read_chat", arguments: { chatId: chat.id } };
  const seen = {
    ...Object.fromEntries(await Promise.all(paths.map(async (path) => [path, await t.get(path, undefined, reader)]))),
    mcp: await t.post("/mcp", { jsonrpc: "2.0", id: 1, method: "tools/call", params }, reader),
    library: await t.library.chats.messages(chat.id, { limit: 50 }),
    events: events.seen,
    notifications: receiver.json(),
    approval,
    turn,
  };
  for (const [where, value] of Object.entries(seen))
    expect([where, keysIn(value), JSON.stringify(value).includes("[key]")]).toEqual([where, [], true]);
  expect(await t.get(`/api/projects/${project.id}/raw?path=.env`)).toBe(dotenv);
  expect((await t.get("/api/search?q=z5rd28")).items).toEqual([]);

  const archive = seen[`/api/chats/${chat.id}/export?format=json`];
  expect(keysIn(Object.values(archive.files).map(atob))).toEqual([]);
  await t.say(chat, "Go on", { model: other });
  t.api.next("A summary.");
  await t.say(chat, "/compact", { model: other });
  const foreign = t.api.requests.filter(({ format }) => format !== "anthropic");
  expect([foreign.length, keysIn(foreign.map(({ body }) => body))]).toEqual([2, []]);

  await t.library.chats.trash(chat.id);
  await t.library.emptyTrash();
  writeFileSync(join(t.root, "chat.json"), JSON.stringify(archive));
  const { id } = await t.post("/api/imports", { path: join(t.root, "chat.json") });
  await t.get(`/api/imports/${id}?wait=50`);
  expect([(await t.get("/api/chats")).items.length, (await t.post("/api/verifications")).ok]).toEqual([1, true]);
});

test("text that was read with a placeholder is saved with its key", async () => {
  const t = await install();
  const text = `Use ANTHROPIC_API_KEY=${anthropicKey} with obj[key]`;
  const project = await t.project({ instructions: text });
  const { id } = await t.post(`/api/projects/${project.id}/triggers`, {
    name: "Check",
    prompt: text,
    cron: "0 0 1 1 *",
  });
  const edited = `First. ${project.instructions}`;
  expect(edited).toBe("First. Use ANTHROPIC_API_KEY=[key] with obj[key]");
  await t.patch(`/api/projects/${project.id}`, { instructions: edited });
  await t.patch(`/api/triggers/${id}`, { prompt: `Fired. ${edited}` });
  const moved = await t.request("PATCH", `/api/triggers/${id}`, { prompt: "Send it to https://host/?k=[key]" });
  expect([moved.status, moved.body.detail]).toEqual([400, expect.stringContaining("hidden key")]);

  const { chatId, turnId } = await t.post(`/api/triggers/${id}/runs`);
  await t.ended({ id: turnId });
  expect(JSON.stringify(t.lastRequest.body.system)).toContain(`First. ${text}`);
  expect(t.lastRequest.text).toContain(`Fired. First. ${text}`);
  await t.ended(await t.post(`/api/chats/${chatId}/retry`, { turn: turnId, text: `Again. ${edited}` }));
  expect(t.lastRequest.text).toContain(`Again. First. ${text}`);
});

test("what was stored before its key was one of ours is redacted too, and cannot be guessed by searching", async () => {
  const t = await installWithCodex();
  const chat = await t.chat(undefined, { model: "openai/gpt-5" });
  t.api.next(`Remember ${anthropicKey}`);
  await t.say(chat, "Which key?");
  expect((await t.get("/api/search?q=q7xw93")).items).toHaveLength(1);
  t.env.ANTHROPIC_API_KEY = anthropicKey;
  await t.restart();
  await t.say(chat, "Go on");
  const { items } = await t.get("/api/search?q=remember");
  expect([items.length, (await t.get("/api/search?q=q7xw93")).items]).toEqual([1, []]);
  expect(
    keysIn([items, await t.messages(chat), await t.get(`/api/chats/${chat.id}/turns`), t.lastRequest.body]),
  ).toEqual([]);
});
