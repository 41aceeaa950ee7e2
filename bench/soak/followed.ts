import { appendFileSync, existsSync, readFileSync, statSync, utimesSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { limits } from "../../src/chat/limits.ts";
import { claudeSession, save } from "../../test/history/transcripts.ts";
import { chatOf, comparePrompts, historyOf, note, promptOf, promptsIn, report } from "./counts.ts";

/** The numbers of followed chats lie above those of the clients' chats. */
const firstNumber = 100;
const mostFiles = 60;

/** Plays Claude Code in a terminal: its session files grow in the folder that each server follows. */
export async function startFollowedFiles(servers, clock, chance) {
  const [t] = servers;
  const cwd = t.folder();
  const files: ReturnType<typeof newFile>[] = [];
  await t.request("PUT", "/api/following", { enabled: true });

  function newFile() {
    const session = claudeSession({ cwd, start: new Date(clock.now()).toISOString() });
    const path = save(chance.pick(servers).home, `.claude/projects/work/${session.id}.jsonl`, "");
    note("followed files");
    return { session, path, number: firstNumber + files.length, prompts: [] as string[], bytes: 0, changedMs: 0 };
  }

  function addTurn({ session, number, prompts }: (typeof files)[number]): void {
    const id = `toolu_${number}_${prompts.length}`;
    prompts.push(promptOf(number, prompts.length));
    session.user(prompts.at(-1));
    if (chance.oneIn(2)) {
      session.call(id);
      session.result(id, "README.md");
    }
    session.assistant("Some words.");
    note("followed prompts");
  }

  /** A write that is not whole ends at any byte, as a reader may find a file that is being written. */
  function write(file: (typeof files)[number], isWhole: boolean): void {
    const rest = Buffer.from(file.session.text()).subarray(file.bytes);
    const part = isWhole ? rest : rest.subarray(0, chance.below(rest.length));
    appendFileSync(file.path, part);
    // By the servers' clock the session must count as running.
    utimesSync(file.path, new Date(clock.now()), new Date(clock.now()));
    file.bytes += part.length;
    file.changedMs = statSync(file.path).mtimeMs;
  }

  async function readHistories(ownIds: string[]): Promise<string[]> {
    const { items } = await t.get("/api/chats?limit=200");
    return Promise.all(items.filter(({ id }) => !ownIds.includes(id)).map(({ id }) => historyOf(t, id)));
  }

  return {
    /** A session begins, or one of the newest gains a turn. */
    grow(): void {
      const isNew = files.length < 2 || (files.length < mostFiles && chance.oneIn(30));
      if (isNew) files.push(newFile());
      const file = chance.pick(files.slice(isNew ? -1 : -4));
      addTurn(file);
      write(file, !chance.oneIn(3));
    },
    /** A whole file is not touched again, since that would make up for a change that a server has missed. */
    async check(ownIds: string[]): Promise<void> {
      for (const file of files) if (file.bytes < Buffer.byteLength(file.session.text())) write(file, true);
      await delay(2 * limits.followedRetryMs);
      for (const server of servers) while ((await server.get("/api/following")).waiting > 0) await delay(200);

      const histories = await readHistories(ownIds);
      const numbers = histories.map((history) => chatOf(promptsIn(history)[0]));
      const strays = numbers.filter((number) => !files.some((file) => file.number === number));
      report("followedChatsMissingOrDoubled", strays, "of no file");
      for (const { number, prompts, path, session, changedMs } of files) {
        const own = histories.filter((_, at) => numbers[at] === number);
        if (own.length !== 1) report("followedChatsMissingOrDoubled", [path], `in ${own.length} chats`);
        comparePrompts(own.join(), prompts, "in a followed chat");
        const isSame = existsSync(path) && readFileSync(path, "utf8") === session.text();
        if (!isSame || statSync(path).mtimeMs !== changedMs) report("followedFilesChanged", [path]);
      }
      note("followed prompts in their chats", promptsIn(histories.join()).length);
    },
  };
}
