import { claudeSession, save } from "../test/history/transcripts.ts";

/** One is in about every third message, the other in ten messages of a history of any size. */
export const commonWord = "build";
export const rareWord = "zeppelin";

/** Seeded words from a vocabulary of 30,000, of which a few are most of the text, as in real prose. */
function writer(): (count: number) => string {
  let seed = 1;
  const word = (): string => {
    seed = (seed * 48_271) % 2_147_483_647;
    return (Math.floor(30_000 ** (seed / 2_147_483_647)) * 7919).toString(36);
  };
  return (count) => Array.from({ length: count }, word).join(" ");
}

/**
 * Writes chats of 50 messages, an hour apart. With `tools`, most messages are calls and their results, in sizes like
 * those of real transcripts. Without, all are short prompts and replies, which is the most work for each byte.
 * `code` makes short chats with tools, signs and a changed file. Ten of them have an output with a rare error and `C++`.
 */
export function makeUpHistory(folder: string, chats: number, shape: "tools" | "code" | "talk"): void {
  const words = writer();
  const usage = {
    input_tokens: 4,
    cache_creation_input_tokens: 900,
    cache_read_input_tokens: 30_000,
    output_tokens: 120,
  };
  for (let chat = 0; chat < chats; chat++) {
    const start = new Date(Date.UTC(2024, 0, 1, chat)).toISOString();
    const session = claudeSession({
      cwd: `/projects/${chat % 10}`,
      start,
      userType: "external",
      version: "2.1.0",
      gitBranch: "main",
    });
    const rare = chat % Math.ceil(chats / 10) === 0 ? ` ${rareWord}` : "";
    if (shape === "code") {
      session.user("Plan c: is x != y?");
      session.call(`toolu_${chat}`, { command: "make --force > build.log" });
      session.result(`toolu_${chat}`, rare ? "C++ error E4711" : "c done");
    }
    while (session.records.length < (shape === "code" ? 10 : 50)) {
      session.user(words(20) + (session.records.length === 0 ? rare : ""));
      for (let step = 0; shape !== "talk" && step < 4; step++) {
        const [id, stdout] = [`toolu_${chat}_${session.records.length}`, words(600)];
        session.call(id, { command: `${commonWord} ${words(80)}` }, { usage });
        session.result(id, stdout, { toolUseResult: { stdout } });
      }
      session.assistant(`${words(60)} ${session.records.length % 3 ? commonWord : ""}`, { usage });
    }
    save(folder, `${chat}.jsonl`, session);
  }
}

/** Writes one chat of short prompts and replies, which is older than any of a made-up history. */
export function makeUpChat(folder: string, messages: number): void {
  const words = writer();
  const session = claudeSession({ cwd: "/projects/0", start: "2023-01-01T00:00:00.000Z" });
  while (session.records.length < messages) session.exchange(words(20), words(60));
  save(folder, "long.jsonl", session);
}
