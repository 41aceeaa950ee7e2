import { setTimeout as delay } from "node:timers/promises";
import { startInstallation } from "../test/harness/installation.ts";
import { interleave, printRatios, type Side } from "./ratios.ts";
import { bareSdk, type History, oneTurn, overHttp, sharedHistory } from "./sides.ts";

const server = { server: "child", api: { record: false } };
const course = { rounds: 20, warmUps: 1, pauseMs: 150 };
/** From the first key to the send: a word or two. */
const typingMs = 1000;

function bareStart(t, cwd: string, history?: History): Side {
  return (round) => oneTurn(bareSdk(t, cwd, history), round);
}

/** First token in a chat with no process, which the user has opened and typed in. */
export async function benchTyped(): Promise<void> {
  const t = await startInstallation({ ...server, config: { pool: { maxProcesses: 1 } } });
  const { chat, cwd, history } = await sharedHistory(t, 20);
  const project = await t.project();
  async function typeAndSend(into, expected: RegExp, round: number): Promise<number> {
    const talker = await overHttp(t, into, expected);
    await t.post(`/api/chats/${into.id}/prepare`);
    await delay(typingMs);
    return oneTurn(talker, round);
  }

  const startNew: Side = async (round) => typeAndSend(await t.chat(project), /^bootstrap/, round);
  const fresh = await interleave({ ours: startNew, theirs: bareStart(t, cwd) }, course);

  const pair = [chat, (await sharedHistory(t, 20)).chat];
  const evict: Side = (round) => typeAndSend(pair.reverse()[1], /^reattach\/capacity/, round);
  const evicted = await interleave({ ours: evict, theirs: bareStart(t, cwd, history) }, course);

  const restart: Side = (round) => t.restart().then(() => typeAndSend(chat, /^reattach/, round));
  const restarted = await interleave({ ours: restart, theirs: bareStart(t, cwd, history) }, course);
  await t.close();
  printRatios("First token after a second of typing", [
    ["first token in a new chat, typed in", "bare SDK, new process", fresh],
    ["the same in an evicted chat", "bare SDK, resumed", evicted],
    ["the same as a restarted server's first turn", "bare SDK, resumed", restarted],
  ]);
}

/** Nothing is started ahead here: these are turns as a script sends them. */
export async function benchCold(): Promise<void> {
  const t = await startInstallation(server);
  async function inBatchMode(messages: number, expected: RegExp, before = async () => {}) {
    const { chat, cwd, history } = await sharedHistory(t, messages);
    await t.patch(`/api/projects/${chat.projectId}`, { driveMode: "batch" });
    const talker = await overHttp(t, chat, expected);
    const ours: Side = (round) => before().then(() => talker.say(`Turn ${round}`));
    return interleave({ ours, theirs: bareStart(t, cwd, history) }, { ...course, pauseMs: 250 }).finally(talker.close);
  }
  const batch = await inBatchMode(20, /^reattach\/batch_mode/);
  const prune = async (): Promise<void> => {
    // The last turn's process may still be closing.
    while ((await t.post("/api/prunings")).transcripts === 0) await delay(100);
  };
  await t.post("/api/prunings");
  const rebuild = await inBatchMode(10_000, /^rebuild\/transcript_missing/, prune);
  await t.close();
  printRatios("First token from a new process", [
    ["first token in batch mode", "bare SDK, resumed", batch],
    ["rebuild and resume of 10,000 messages", "bare resume of that file", rebuild],
  ]);
}
