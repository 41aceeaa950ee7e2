// Records a data folder of the current format, if there is none. With --release it also adds the names that the manual
// now shows to surface/. It never removes a line or replaces a folder.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { currentFormat } from "../../src/store/migrate.ts";
import { other, startInstallation } from "../harness/installation.ts";
import { runSql } from "../harness/sql.ts";
import { documented } from "./documented.ts";
import { fileOf, readReleased, readSurface } from "./surface.ts";

const t = await startInstallation({ config: { defaultModel: other } });
if (process.argv.includes("--release")) {
  const paths = ["README.md", ...readdirSync("docs", { recursive: true }).map((name) => `docs/${name}`)];
  const manual = paths.filter((path) => /(?<!architecture|contributing|proof)\.md$/.test(path));
  const pages = Object.fromEntries(manual.map((path) => [path, readFileSync(path, "utf8")]));
  for (const [part, lines] of Object.entries(documented(await readSurface(t), pages)))
    writeFileSync(fileOf(part), `${[...new Set([...readReleased(part), ...lines])].sort().join("\n")}\n`);
}

const folder = join(import.meta.dirname, "data", `format-${currentFormat}`);
if (!existsSync(folder)) {
  const answers = Object.fromEntries(await Promise.all((await fill()).map(async (path) => [path, await t.get(path)])));
  await t.stop();
  mkdirSync(folder, { recursive: true });
  await runSql(t, `vacuum into '${join(folder, "throughline.db").replaceAll("'", "''")}'`);
  writeFileSync(join(folder, "answers.json"), `${JSON.stringify(answers)}\n`);
}
await t.close();

/** Makes one of everything, and gives the routes that show it. Claude's records come from an import. */
async function fill() {
  const project = await t.project({ name: "Orchard", instructions: "Be brief.", allowRules: ["Bash(ls *)"] });
  const chat = await t.chat(project);
  const file = await t.post("/api/files?name=notes.txt", new TextEncoder().encode("Quince, medlar"));
  t.api.next(
    { thinking: "Look first.", toolCalls: [{ name: "Bash", input: { command: "echo pears" } }] },
    "There are pears.",
  );
  const first = await t.say(chat, "What grows here? Ünïcödé \0 \ud83d", { files: [file] });
  await t.say(chat, "A turn that is rewound");
  await t.post(`/api/chats/${chat.id}/rewind`, { afterTurn: first.id });
  t.api.next({ error: { status: 400, message: "Refused" } });
  await t.say(chat, "A turn that fails");
  await t.say(await t.post(`/api/chats/${chat.id}/fork`, { afterTurn: first.id }), "A turn in a fork");
  const trashed = await t.chat(project, { title: "In the trash" });
  await t.delete(`/api/chats/${trashed.id}`);

  const transcripts = t.folder();
  cpSync(join(import.meta.dirname, "../history/fixtures"), transcripts, { recursive: true });
  const imported = await t.post("/api/imports", { path: transcripts });
  await t.get(`/api/imports/${imported.id}?wait=50`);
  const trigger = await t.post(`/api/projects/${project.id}/triggers`, { name: "Hook", webhook: true, prompt: "Go" });
  await t.post("/api/tokens", { name: "Reader", readOnly: true, projectIds: [project.id] });
  await t.post("/sign-in", { token: t.token });

  const { items } = await t.get("/api/chats");
  const ofChats = items.flatMap(({ id }) =>
    ["messages?limit=200", "turns", "branches"].map((it) => `chats/${id}/${it}`),
  );
  const singles = [`chats/${trashed.id}`, `triggers/${trigger.id}`, `imports/${imported.id}`, `files/${file.hash}`];
  return ["projects", "chats", "tokens", "devices", "search?q=pears", ...singles, ...ofChats].map((it) => `/api/${it}`);
}
