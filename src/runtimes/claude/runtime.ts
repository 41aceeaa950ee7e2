import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../base/digest.ts";
import { sortedEntries } from "../../base/sort-keys.ts";
import type { Command } from "../../chat/command.ts";
import type { Entry } from "../../chat/entry.ts";
import { limits } from "../../chat/limits.ts";
import type { Block } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import { contextOf } from "../../continuity/context.ts";
import { proseOf } from "../../continuity/prose.ts";
import { FailureError } from "../failure.ts";
import { openRelayed } from "../relay.ts";
import type { Runtime, Session, SessionStart } from "../runtime.ts";
import { removeCallNotes } from "./call-notes.ts";
import { eraseMemory, eraseSession, forgetSession, pruneSession } from "./erase.ts";
import { gapHash } from "./gaps.ts";
import {
  type ClaudeInstallation,
  hiddenTools,
  needsRelay,
  sdkVersion,
  transcriptPath,
  viaRelay,
} from "./installation.ts";
import { runtimeId } from "./records.ts";
import { isClaudeModel, render } from "./render.ts";
import { removeLinks } from "./sandboxing.ts";
import { claudeTerminal } from "./terminal.ts";
import { cutAtHash, inspectFile, levelFile } from "./transcript-file.ts";

/** Claude Code's agent, through the Agent SDK. The SDK loads on first use, to keep the server's start short. */
export function claudeRuntime(installation: ClaudeInstallation): Runtime {
  const optionsDigest = digest(sdkVersion());
  const commandLists = new Map<string, Promise<Command[]>>();
  return {
    id: runtimeId,
    capabilities: { process: true, accounts: true, embedding: true },

    async digests(folder, mcpServers = {}) {
      return {
        toolsDigest: digest(hiddenTools, readIfPresent(join(folder, ".mcp.json")), ...sortedEntries(mcpServers)),
        optionsDigest,
      };
    },

    async inspect(bound, live, log) {
      const path = transcriptPath(installation, bound);
      if (bound.transcriptHash === gapHash) return "diverged";
      if (live) return bound.transcriptHash === "" || existsSync(path) ? "intact" : "missing";
      return inspectFile(path, bound.transcriptHash, async () => render(await log.history(), log.readFile));
    },

    async open(start) {
      const loading = import("./session.ts");
      if (start.sandbox) await removeLinks(installation, start.bound.folder);
      const prose = start.from === "prose" ? await historyAsProse(start) : null;
      const written =
        prose === null
          ? await prepareTranscript(transcriptPath(installation, start.bound), start)
          : { messages: 1, bytes: Buffer.byteLength(prose), transcriptHash: "" };
      const { ClaudeSession } = await loading;
      const openOn = async (used: ClaudeInstallation): Promise<Session> => {
        if (start.clientTools) {
          if (written.transcriptHash !== "") await removeCallNotes(transcriptPath(installation, start.bound));
          const embedded = await (await import("./client-tools.ts")).embed(start, start.clientTools);
          return new ClaudeSession(used, embedded.start, written, prose, embedded.options, embedded.observe);
        }
        const more = start.tools ? (await import("./server-tools.ts")).serverToolOptions(start) : {};
        return new ClaudeSession(used, start, written, prose, more);
      };
      if (!needsRelay(installation, start.account)) return openOn(installation);
      return openRelayed(installation.upstream, (url) => openOn(viaRelay(installation, url)));
    },

    forget: (bound) => forgetSession(installation, bound),
    prune: (bound) => pruneSession(installation, bound),
    erase: (bound) => eraseSession(installation, bound),
    eraseMemory: (folder, configFolders) => eraseMemory(installation, folder, configFolders),

    commands(folder, sandbox, untrusted) {
      const key = digest(folder, untrusted?.isHarmless !== false);
      const listing =
        commandLists.get(key) ??
        import("./commands.ts").then((it) => it.listCommands(installation, folder, sandbox, untrusted));
      if (!commandLists.has(key)) setTimeout(() => commandLists.delete(key), limits.commandListMs).unref();
      commandLists.set(key, listing);
      return listing;
    },

    async ask(question) {
      const { ask } = await import("./ask.ts");
      return ask(installation, { ...question, text: installation.upstream.keys.blank(question.text) });
    },
    terminal: claudeTerminal(installation),
  };
}

async function prepareTranscript(path: string, start: SessionStart): Promise<Session["written"]> {
  const { transcriptHash } = start.bound;
  if (start.from === "held" && (await cutAtHash(path, transcriptHash)))
    return { messages: 0, bytes: 0, transcriptHash };
  const history = await historyBeforePrompt(start);
  requireRoom(history, start.settings.model);
  return levelFile(path, await render(history, start.host.readFile));
}

/** The binary compacts a history that has filled the window, but pays and then gives up on one of several windows. */
function requireRoom(history: readonly Entry[], { contextTokens }: Model): void {
  const overflows = (entries: readonly Entry[]): boolean =>
    entries.reduce((sum, { message }) => sum + charsOf(message?.blocks ?? []), 0) >
    contextTokens * limits.mostCharsPerToken;
  if (overflows(history) && overflows(contextOf(history, isClaudeModel)))
    throw new FailureError({ kind: "too_long", detail: "" });
}

function charsOf(blocks: readonly Block[]): number {
  return blocks.reduce((sum, block) => {
    if (block.type === "tool_result") return sum + charsOf(block.content);
    if (block.type === "tool_call") return sum + (JSON.stringify(block.input)?.length ?? 0);
    return block.type === "text" ? sum + block.text.length : sum;
  }, 0);
}

async function historyBeforePrompt({ host, promptId }: SessionStart): Promise<Entry[]> {
  return (await host.history()).filter(({ id }) => id !== promptId);
}

async function historyAsProse(start: SessionStart): Promise<string> {
  const messages = contextOf(await historyBeforePrompt(start), isClaudeModel).map(({ message }) => message);
  return `This conversation began in another session. It went as follows.\n\n${proseOf(messages)}\n\nIt now goes on.`;
}

/** Synchronous, because it is on the path of every turn and a trip to the thread pool takes longer than the read. */
function readIfPresent(path: string): string | null {
  try {
    return existsSync(path) ? readFileSync(path, "utf8") : null;
  } catch {
    // The binary cannot read it either, and so starts none of its servers.
    return null;
  }
}
