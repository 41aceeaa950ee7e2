import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../src/server/serve.ts";
import { install, other } from "./harness/index.ts";
import { changeSqlite } from "./harness/sql.ts";

test("a second server on the same data folder, or on the same port, is refused and harms nothing", async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  await t.say(chat, "Hello");
  await expect(serve({ env: t.env, port: 0 })).rejects.toThrow(/already using the data folder.*THROUGHLINE_DATA/);
  const port = Number(new URL(t.url).port);
  await expect(serve({ env: t.env, port, dataFolder: t.folder() })).rejects.toThrow(`Port ${port} is in use.`);
  expect((await t.say(chat, "Still there?")).continuity.kind).toBe("delta");
});

test.each([
  ["in a newer format", /format 999.*Upgrade/, (file) => changeSqlite(file, "update format set version = 999")],
  ["that is damaged", /is damaged.*backup/, (file) => writeFileSync(file, "Not a database. ".repeat(100))],
])("a database %s is refused untouched", async (_, message, change) => {
  const t = await install({ database: "sqlite" });
  await t.stop();
  const file = join(t.dataFolder, "throughline.db");
  change(file);
  const before = readFileSync(file);
  await expect(t.start()).rejects.toThrow(message);
  expect(readFileSync(file).equals(before)).toBe(true);
});

test("with none given, a token is made on the first start, kept private, and kept", async () => {
  const t = await install({ env: { THROUGHLINE_TOKEN: undefined } });
  const file = join(t.dataFolder, "token");
  const authorization = `Bearer ${readFileSync(file, "utf8").trim()}`;
  await t.restart();
  expect([(await t.request("GET", "/api/chats")).status, statSync(file).mode & 0o777]).toEqual([401, 0o600]);
  expect((await t.request("GET", "/api/chats", undefined, { authorization })).status).toBe(200);
});

const config = {
  accounts: [{ name: "één", apiKeyEnv: "KEY_ONE" }],
  providers: { other: { kind: "openai-compatible", baseUrl: "http://127.0.0.1:8080/v1", models: ["scripted"] } },
};
const text = JSON.stringify(config, null, 2);

test.each([
  ["plainly", text],
  ["with a BOM, CRLF and blank lines", `\ufeff\r\n${text.replaceAll("\n", "\r\n\r\n")}`],
  ["as UTF-16", Buffer.from(`\ufeff${text}`, "utf16le")],
])("config.json reads the same when saved %s", async (_, content) => {
  const t = await install({ server: "none" });
  writeFileSync(join(t.dataFolder, "config.json"), content);
  await t.start();
  expect((await t.get("/api/accounts")).items).toMatchObject([{ name: "één", source: "KEY_ONE", state: "no_key" }]);
  expect((await t.get("/api/models")).items.map(({ id }) => id)).toEqual(["other/scripted"]);
});

test.each([
  ['{\n"pool": {},\n}', /not valid JSON at line 3/],
  [Buffer.from(text, "latin1"), /Line 4 of .*config.json is not UTF-8.*Save it as UTF-8/],
  ['{"acounts": []}', /acounts/],
  ['{"accounts": [{"name": "a", "apiKeyEnv": "sk-secret"}]}', /accounts\[0\]\.apiKeyEnv: Give the name/],
  ['{"providers": {"x": {"kind": "openai-compatible"}}}', /providers\.x\.baseUrl/],
  ['{"pool": {"maxProcesses": 0}}', /pool\.maxProcesses/],
  ['{"defaultModel": "claude/nope"}', /defaultModel: There is no model/],
  ['{"key": sk-secret}', /not valid JSON/],
])("the config %s is refused, naming the key and quoting no secret", async (content, message) => {
  const t = await install({ server: "none" });
  writeFileSync(join(t.dataFolder, "config.json"), content);
  const error = await t.start().catch(String);
  expect(error).toMatch(message);
  expect(error).not.toContain("sk-secret");
});
