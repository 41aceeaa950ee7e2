// Harms servers with eight busy chats on the real binary, again and again, and counts what went wrong.
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { parseArgs } from "node:util";
import { chanceOf } from "../test/simulation/chance.ts";
import { printTable } from "./figures.ts";
import { oneServer, processesOf, threeServers } from "./soak-targets.ts";

const { values, positionals } = parseArgs({
  options: { cluster: { type: "boolean" }, postgres: { type: "boolean", default: false } },
  allowPositionals: true,
});
const rounds = Number(positionals[0] ?? 200);
const chance = chanceOf(positionals[1] ?? 1);
const { servers, disturb, close } = await (values.cluster ? threeServers(chance) : oneServer(values.postgres));
const [t] = servers;
process.once("exit", () => {
  if (process.env.SOAK_LOG) writeFileSync(process.env.SOAK_LOG, servers.flatMap(({ logs }) => logs).join(""));
  for (const server of servers) void server.stop("SIGKILL");
});
const counts = { lost: 0, doubled: 0, misplaced: 0, refused: 0, toolsRunAgain: 0, processesLeft: 0 };
const promptsIn = (text: string): string[] => text.match(/«\d+\.\d+»/g) ?? [];
const chatOf = (prompt: string): number => Number.parseInt(prompt.slice(1), 10);

const projects = [await t.project(), await t.project({ driveMode: "batch" })];
const chats = await Promise.all(Array.from({ length: 8 }, (_, index) => t.chat(projects[index % 2])));
const sent: string[][] = chats.map(() => []);
const tallies: Record<string, number> = {};
const note = (what: string): void => {
  tallies[what] = (tallies[what] ?? 0) + 1;
};

// Each request must hold every earlier prompt of its own chat, in order, and no other.
t.api.use(({ text, toolResults }) => {
  const seen = promptsIn(text);
  const last = seen.at(-1) ?? "";
  const own = sent[chatOf(last)] ?? [];
  tally(seen, own.slice(0, own.indexOf(last) + 1));
  if (toolResults.length > 0 || chance.oneIn(2)) return { text: "Some words. ".repeat(10), chunkDelayMs: 20 };
  const command = `echo ${last.slice(1, -1)} >> ran; sleep 600 > /dev/null & sleep 0.${chance.below(6)}`;
  return { text: "Running it.", toolCalls: [{ name: "Bash", input: { command } }] };
});

function tally(seen: string[], expected: string[]): void {
  counts.lost += expected.filter((prompt) => !seen.includes(prompt)).length;
  counts.doubled += seen.length - new Set(seen).size;
  counts.misplaced += [...new Set(seen)].filter((prompt, index) => prompt !== expected[index]).length;
}

/** As a client does: the same request again, until some server answers. */
async function insist<T>(request: (server) => Promise<T>): Promise<T> {
  for (;;) {
    const answer = await request(chance.pick(servers)).catch(() => delay(100, null));
    if (answer) return answer;
  }
}

let isOver = false;
const clients = chats.map(async ({ id }, index) => {
  while (!isOver) {
    const text = `«${index}.${sent[index]?.length}»`;
    sent[index]?.push(text);
    const key = { "idempotency-key": text.slice(1, -1) };
    const turn = await insist((server) => server.post(`/api/chats/${id}/turns`, { text }, key));
    const { status, error } = await insist((server) => server.ended(turn).then((it) => it.endedAt && it));
    note(status === "failed" ? `failed: ${error.detail}` : status);
  }
});

for (let round = 1; round <= rounds; round++) {
  await delay(chance.below(6000));
  const [harm, processesLeft] = await disturb();
  note(harm);
  counts.processesLeft += processesLeft;
  counts.refused += t.refusals().length;
  t.api.requests.length = 0;
  if (round % 20 === 0) console.error(`${round} rounds`, JSON.stringify({ ...tallies, ...counts }));
}
isOver = true;
await Promise.all(clients);

for (const [index, { id }] of chats.entries())
  tally(promptsIn((await t.get(`/api/chats/${id}/export?format=markdown`)).replace(/^#.*/, "")), sent[index] ?? []);
const ran = projects.flatMap(
  ({ path }) => readFileSync(join(path, "ran"), { encoding: "utf8", flag: "a+" }).match(/.+/g) ?? [],
);
counts.toolsRunAgain = ran.length - new Set(ran).size;
counts.refused += t.refusals().length;
const { ok } = await t.post("/api/verifications");
for (const server of servers) await server.stop();
counts.processesLeft += servers.flatMap(processesOf).length;
await close();

printTable(
  `${rounds} rounds`,
  ["What", "Count"],
  Object.entries({ ...tallies, toolsRun: ran.length, ...counts, verified: `${ok}` }),
);
process.exitCode = ok && Object.values(counts).every((count) => count === 0) ? 0 : 1;
