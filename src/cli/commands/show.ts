import type { Command } from "commander";
import type { ChatMessage } from "../../chat/entry.ts";
import { type Block, textOf } from "../../chat/message.ts";
import { hasEnded, type Turn } from "../../chat/turn.ts";
import { type Part, passagesOf } from "../../history/export/reading-order.ts";
import { unwrap } from "../../server/client.ts";
import { readRelayedPrompt } from "../../wording/relayed-prompt.ts";
import { describeStarter } from "../../wording/starter.ts";
import { type Call, describeCalls, describeTroubles, troubleOf, unwrapCalls } from "../../wording/tool-calls.ts";
import { type Connection, connected } from "../connection.ts";
import { allPages, findChat, readBranch } from "../lookup.ts";
import { localTime, shortId } from "../output.ts";
import { warnOfRetired } from "../retired-models.ts";
import { brief, describeCall, describeEnd, describeError } from "../wording.ts";

export function addShowCommand(program: Command): void {
  program
    .command("show <chat>")
    .description("print a chat's conversation")
    .option("--full", "with thinking, and whole tool calls and results")
    .action(connected(show));
}

async function show({ api, report }: Connection, name: string, { full = false }: { full?: boolean }): Promise<void> {
  const chat = await findChat(api, name);
  const { messages, turns } = await readBranch(api, chat.id);
  const open: Turn[] = await allPages((query) =>
    unwrap(api.chats[":id"].turns.$get({ param: { id: chat.id }, query: { ...query, open: "true" } })),
  );
  const queued = open.filter(({ startedAt }) => !startedAt).reverse();

  const linesOfTurn = new Map<string, string[]>(turns.map(({ id }) => [id, []]));
  const starters = new Map(turns.map(({ id, startedBy }) => [id, startedBy]));
  for (const run of full ? messages.map((message) => [message]) : runsOf(messages)) {
    const linesOfEach = (message: ChatMessage): string[] =>
      (full ? null : relayedLines(message, starters.get(message.turnId))) ?? linesOf(message, full);
    linesOfTurn.get(run[0]?.turnId ?? "")?.push(...((full ? null : foldedLines(run)) ?? run.flatMap(linesOfEach)));
  }
  const sections = turns.map((turn, index) =>
    [
      `── Turn ${index + 1} · ${localTime(turn.createdAt)} · ${turn.model}`,
      ...starterOf(turn),
      ...(linesOfTurn.get(turn.id) ?? []),
      hasEnded(turn) ? describeEnd(turn) : `[${turn.status}]`,
    ].join("\n"),
  );
  const waiting = queued.map((turn) =>
    [
      `── ${turn.held ? "Held" : "Queued"} · ${turn.model}`,
      ...starterOf(turn),
      indented("> ", turn.prompts[0]?.text ?? ""),
    ].join("\n"),
  );
  const heading = `${chat.title ?? "(no prompt yet)"} (${shortId(chat.id)})`;
  report({ chat, messages, turns: [...turns, ...queued] }, [heading, ...sections, ...waiting].join("\n\n"));
  await warnOfRetired(api, "chats", [chat]);
}

/** Joins the tool calls that follow each other, with their results, their steps and the thinking between them. */
function runsOf(messages: ChatMessage[]): ChatMessage[][] {
  const isWork = ({ parentCallId, blocks }: ChatMessage): boolean =>
    parentCallId !== undefined || blocks.some(({ type }) => type !== "text" && type !== "file");
  const parts = messages.flatMap((message) =>
    message.role === "assistant" ? message.blocks.map((block) => ({ ...message, blocks: [block] })) : message,
  );
  const runs: ChatMessage[][] = [];
  for (const part of parts) {
    const last = runs.at(-1)?.[0];
    if (last?.turnId === part.turnId && isWork(last) && isWork(part)) runs.at(-1)?.push(part);
    else runs.push([part]);
  }
  return runs;
}

function foldedLines(run: ChatMessage[]): string[] | null {
  type Step = Call & { subagent: Part[] };
  const callsIn = (parts: Part[]): Step[] =>
    parts.flatMap((it) => (it.type === "tool" && it.call ? { ...it, call: it.call, result: it.result ?? null } : []));
  const calls = unwrapCalls(callsIn(passagesOf(run).flatMap(({ parts }) => parts)), (each) => callsIn(each.subagent));
  if (calls.length < 2) return null;
  return [
    `  ${[describeCalls(calls), describeTroubles(calls)].filter(Boolean).join(" · ")}`,
    ...calls
      .filter(troubleOf)
      .flatMap(({ call, result }) => [
        `  → ${describeCall(call)}`,
        `  ✗ ${brief(describeError(textOf(result?.content ?? [])))}`,
      ]),
  ];
}

function starterOf({ startedBy }: Turn): string[] {
  return startedBy ? [`(${describeStarter(startedBy)})`] : [];
}

function relayedLines({ role, blocks }: ChatMessage, starter: Turn["startedBy"] | undefined): string[] | null {
  const relayed = role === "user" && starter && readRelayedPrompt(starter, textOf(blocks));
  if (!relayed) return null;
  const { heading, text, data } = relayed;
  return [`${heading}:`, indented("| ", text), ...(data ? [`| Data: ${brief(data)}`] : [])];
}

function linesOf({ role, blocks, parentCallId }: ChatMessage, full: boolean): string[] {
  if (role === "clear") return ["(The model's context was cleared here.)"];
  if (role === "summary" && !full) return ["(The earlier conversation was summarised here.)"];
  if (role === "context" && !full) return [`(${brief(textOf(blocks))})`];
  const prefix = parentCallId ? "    " : role === "user" ? "> " : "";
  return blocks.flatMap((block) => textOfBlock(block, full) ?? []).map((text) => indented(prefix, text));
}

function textOfBlock(block: Block, full: boolean): string | null {
  switch (block.type) {
    case "text":
      return block.text;
    case "thinking":
      return full ? indented("  ~ ", block.text) : null;
    case "file":
      return `(${block.name ?? block.mediaType})`;
    case "tool_call":
      return `  → ${full ? `${block.name} ${JSON.stringify(block.input)}` : describeCall(block)}`;
    case "tool_result": {
      const text = textOf(block.content);
      return indented(block.isError ? "  ✗ " : "  ← ", full ? text : brief(block.isError ? describeError(text) : text));
    }
  }
}

function indented(prefix: string, text: string): string {
  return text.replace(/^/gm, prefix);
}
