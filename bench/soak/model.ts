import type { DetailedReply, RecordedRequest } from "../../src/testing/types.ts";
import type { SentTurn, SoakChat } from "./clients.ts";
import { chatOf, comparePrompts, historyOf, note, promptsIn, report } from "./counts.ts";
import { isRefresh, type Refreshes } from "./refreshes.ts";

/** The servers allow a request more retries than a turn has failures, so no turn may fail. */
const failuresPerTurn = 2;

const brokenReplyOf = ({ name }: SentTurn): string => `Half of the reply to ${name}, and`;

/** Plays the model, and checks each request: it must hold every earlier prompt of its chat, in order, and no other. */
export function startModel(t, chats: SoakChat[], refreshes: Refreshes, chance) {
  function answer(request: RecordedRequest): DetailedReply {
    const last = promptsIn(request.text).at(-1);
    const chat = chats[chatOf(last)];
    const turns = chat?.turns.slice(0, chat.turns.findIndex(({ prompt }) => prompt === last) + 1) ?? [];
    const [turn, prompts] = [turns.at(-1), turns.map(({ prompt }) => prompt)];
    comparePrompts(request.text, prompts, "in a request");
    refreshes.checkRequest(request);
    if (!chat || !turn) {
      report("promptsLost", [request.prompt], "in a request of no chat");
      return { text: "Who is this?" };
    }
    checkBrokenReplies(request.text, [turn, ...turns.filter(({ status }) => status === "done")], "in a request");
    if (isRefresh(request)) return refreshes.answer(request, turn);

    note("requests of turns");
    if (turn.stage === "in a retry") note("retries in mid-turn");
    // A server that forgot the call would be told to run the command again.
    if (turn.hasCommand && !request.text.includes(`echo ${turn.name} `)) return callCommand(chat, turn);
    if (turn.hasCommand && turn.failures < failuresPerTurn && chance.oneIn(2)) return fail(turn);
    turn.stage = "in a reply";
    return { text: "Some words. ".repeat(10), chunkDelayMs: 20 };
  }

  /** The command leaves a child process. Now and then it takes so long that the cache is refreshed meanwhile. */
  function callCommand(chat: SoakChat, turn: SentTurn): DetailedReply {
    const isLong = chance.oneIn(5);
    if (isLong) setTimeout(() => refreshes.bringOn(chat), 700);
    const command = `echo ${turn.name} >> ran; sleep 600 > /dev/null & sleep ${isLong ? 3 : chance.below(6) / 10}`;
    turn.stage = "in a command";
    return { text: "Running it.", toolCalls: [{ name: "Bash", input: { command } }] };
  }

  function fail(turn: SentTurn): DetailedReply {
    turn.failures++;
    turn.stage = "in a retry";
    if (chance.oneIn(2)) {
      note("requests failed");
      return { error: chance.pick([{ status: 429, retryAfter: 1 }, { status: 500 }, { status: 529 }]) };
    }
    note("requests broken off");
    return { text: brokenReplyOf(turn), chunkDelayMs: 20, breakOff: chance.pick(["drop", "end", "error"]) };
  }

  t.api.use(answer);
  return {
    /** The recorded requests are dropped, or they would fill the memory. */
    checkRefusals(): void {
      report("historiesRefused", t.refusals());
      t.api.requests.length = 0;
    },
    async check(): Promise<void> {
      this.checkRefusals();
      for (const { id, turns } of chats) {
        const done = turns.filter(({ status }) => status === "done");
        checkBrokenReplies(await historyOf(t, id), done, "in the log");
      }
    },
  };
}

/** Only a turn that was interrupted may keep half a reply. */
function checkBrokenReplies(text: string, turns: SentTurn[], where: string): void {
  const retried = turns.filter(({ failures, status }) => failures > 0 && status !== "interrupted");
  const kept = retried.map(brokenReplyOf).filter((reply) => text.includes(reply));
  report("brokenRepliesKept", kept, where);
}
