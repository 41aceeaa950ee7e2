import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { limits } from "../../src/chat/limits.ts";
import { refreshQuestion } from "../../src/runtimes/transcript.ts";
import type { DetailedReply, RecordedRequest } from "../../src/testing/types.ts";
import type { SentTurn, SoakChat } from "./clients.ts";
import { happened, historyOf, note, report } from "./counts.ts";

export type Refreshes = ReturnType<typeof startRefreshes>;

export const isRefresh = ({ prompt }: RecordedRequest): boolean => prompt === refreshQuestion;

const marker = "answer-to-a-refresh";
const tracesIn = (text: string): string[] => text.match(new RegExp(`${refreshQuestion}|${marker}`, "g")) ?? [];

/** Brings refreshes of the cache on, answers them, and checks that they leave nothing behind. */
export function startRefreshes(servers, chats: SoakChat[], clock, chance) {
  const [t] = servers;
  const forbidden = join(t.root, marker);

  async function keepAndJump(server, { id }: SoakChat): Promise<boolean> {
    const path = `/api/chats/${id}/keep-warm`;
    const { holdsUntil } = await server.get(path);
    if (!holdsUntil) return false;
    const expiresAt = Date.parse(holdsUntil);
    await server.request("PUT", path, { minutes: 1 + (expiresAt - clock.now()) / 60_000 });
    clock.jumpTo(expiresAt - limits.refreshLeadMs);
    return true;
  }

  return {
    /** Moves the clock to when the chat's refresh is due. Gives false if its cache is cold or the server is down. */
    bringOn: (chat: SoakChat): Promise<boolean> => keepAndJump(chance.pick(servers), chat).catch(() => false),

    /** The answer is slow, so that a kill can land in it, and it may try to run a command. */
    answer({ cache }: RecordedRequest, turn: SentTurn): DetailedReply {
      note("refreshes");
      note(turn.status ? "refreshes between turns" : "refreshes in mid-turn");
      if (cache.readBytes > 10 * cache.uncachedBytes) note("refreshes that read the cache");
      const toolCalls = chance.oneIn(2) ? [{ name: "Bash", input: { command: `touch ${forbidden}` } }] : [];
      return { text: marker, toolCalls, chunkDelayMs: 40 };
    },
    checkRequest(request: RecordedRequest): void {
      report("tracesOfRefreshes", tracesIn(request.text).slice(Number(isRefresh(request))), "in a request");
    },
    async check(): Promise<void> {
      for (const { id } of chats) report("tracesOfRefreshes", tracesIn(await historyOf(t, id)), "in the log");
      const booked = (await t.get("/api/stats")).refreshes.count;
      note("refreshes booked", booked);
      if (booked > (happened.refreshes ?? 0)) report("refreshesBookedUnsent", [booked]);
    },
    /** A running server may remove a transcript while it is read. */
    checkDisk(): void {
      for (const server of servers.filter(({ dataFolder }) => existsSync(join(dataFolder, "claude"))))
        for (const path of server.transcripts())
          report("tracesOfRefreshes", tracesIn(readFileSync(path, "utf8")), path);
      if (existsSync(forbidden)) report("tracesOfRefreshes", ["Its command ran."]);
    },
  };
}
