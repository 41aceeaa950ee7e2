// Runs an earlier release to import transcripts and go on in them, and keeps its database in the folder old-import.
// Run it with `npx tsx test/history/record-old-import.ts <that release's dist/lib/cli.js>`, also after record.ts.
import { execFileSync } from "node:child_process";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { other, startInstallation } from "../harness/installation.ts";
import { changeSqlite } from "../harness/sql.ts";
import { claudeSession, importPath, oldImport, recorded, save } from "./transcripts.ts";

const usage = { input_tokens: 1000 };
const quick = claudeSession();
quick.user("quick tool");
const thinking = quick.assistant([{ type: "thinking", thinking: "", signature: "s" }], { id: "msg_quick", usage });
const result = quick.result("t", "the lost result", { parentUuid: "call" });
quick.call("t", undefined, { id: "msg_quick", usage, uuid: "call", parentUuid: thinking.uuid });
quick.assistant("done", { parentUuid: result.uuid });
const fork = claudeSession();
fork.records.push(...quick.records.map((record) => ({ ...record, sessionId: fork.id })));
fork.exchange("copied", "ok", { usage });
save(oldImport, "claude/quick.jsonl", quick);
save(oldImport, "claude/fork.jsonl", fork);

const it = await startInstallation({ server: "none", cli: [process.execPath, process.argv[2]] });
// That release refuses the keys that the harness has gained since.
const { defaultModel, providers } = JSON.parse(readFileSync(join(it.dataFolder, "config.json"), "utf8"));
save(it.dataFolder, "config.json", JSON.stringify({ defaultModel, providers }));
await it.start("child");
const folder = it.folder({}, "transcripts");
cpSync(join(oldImport, "claude"), join(folder, "claude"), { recursive: true });
cpSync(join(recorded, "codex"), join(folder, "codex"), { recursive: true });
const { chats } = await importPath(it, folder);
for (const chat of chats.filter(({ file, title }) => file.endsWith("quick.jsonl") || title === "forked again")) {
  const afterEntry = (await it.messages(chat)).at(-1).id;
  await it.say(chat, "said here", { model: other });
  await it.say(await it.post(`/api/chats/${chat.id}/fork`, { afterEntry }), "said in a fork", { model: other });
}
await it.stop();
const database = join(it.dataFolder, "throughline.db");
changeSqlite(database, "vacuum");
execFileSync("zstd", ["-19", "-qf", database, "-o", join(oldImport, "throughline.db.zst")]);
await it.close();
