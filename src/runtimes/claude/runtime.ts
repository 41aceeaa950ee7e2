import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { digest } from "../../base/digest.ts";
import { sortedEntries } from "../../base/sort-keys.ts";
import type { Command } from "../../chat/command.ts";
import { limits } from "../../chat/limits.ts";
import type { Block } from "../../chat/message.ts";
import type { Model } from "../../chat/model.ts";
import { contextOf } from "../../continuity/context.ts";
import { FailureError } from "../failure.ts";
import { openRelayed } from "../relay.ts";
import type { Runtime, Session, SessionStart } from "../runtime.ts";
import { contextAsProse, exceedsWindow, readContextBefore, withoutPrompt } from "../transcript.ts";
import { openOnAccount } from "./account-session.ts";
import type { ClaudeConfig } from "./config.ts";
import { sdkVersion, transcriptPath, viaRelay } from "./config.ts";
import { eraseMemory, eraseSession, forgetSession, pruneSession } from "./erase.ts";
import { endWithFailure } from "./going-on.ts";
import { readHistory } from "./history.ts";
import { type MarkPrompt, openMarked } from "./marked-session.ts";
import { incompleteHash } from "./mirror.ts";
import { runtimeId } from "./records.ts";
import { type History, isClaudeModel, render } from "./render.ts";
import { removeLinks } from "./sandboxing.ts";
import { needsRelay } from "./sign-in.ts";
import { signInStateOf } from "./sign-in-state.ts";
import { claudeTerminal } from "./terminal.ts";
import { cutAtHash, inspectFile, removeCallNotes, syncFile } from "./transcript-file.ts";
import { setupFacts } from "./user-setup.ts";

const noAccount = { name: "", apiKey: null, configFolder: null };

/** Runs Claude Code's agent through the Agent SDK. The SDK loads on first use, to keep the server's start short. */
export function claudeRuntime(config: ClaudeConfig): Runtime {
  const version = sdkVersion();
  const commandLists = new Map<string, Promise<Command[]>>();
  const refusedMarks = new Set<string>();
  return {
    id: runtimeId,
    capabilities: { process: true, accounts: true, embedding: true },

    async digests(scope) {
      const { folder, mcpServers = {} } = scope;
      const { tools, options } = setupFacts(scope);
      const ofFolder = readIfPresent(join(folder, ".mcp.json"));
      return {
        toolsDigest: digest(ofFolder, ...sortedEntries(mcpServers), ...tools),
        optionsDigest: digest(version, ...options),
      };
    },

    async inspect(bound, live, log) {
      const path = transcriptPath(config, bound);
      if (bound.transcriptHash === incompleteHash) return "diverged";
      if (live) return bound.transcriptHash === "" || existsSync(path) ? "intact" : "missing";
      return inspectFile(path, bound.transcriptHash, async () =>
        render(await readHistory(await log.history()), log.readFile),
      );
    },

    async open(start) {
      const loading = import("./session.ts");
      if (start.sandbox) await removeLinks(config, start.bound.folder);
      const prose = start.from === "prose" ? await historyAsProse(start) : null;
      const written =
        prose === null
          ? await prepareTranscript(transcriptPath(config, start.bound), start)
          : { messages: 1, bytes: Buffer.byteLength(prose), transcriptHash: "" };
      const { ClaudeSession } = await loading;
      const openBare = async (used: ClaudeConfig, start: SessionStart, markPrompt: MarkPrompt): Promise<Session> => {
        if (start.clientTools) {
          if (written.transcriptHash !== "") await removeCallNotes(transcriptPath(config, start.bound));
          const setup = await (await import("./client-tools.ts")).setUpClientTools(start, start.clientTools);
          return new ClaudeSession(used, setup.start, written, prose, markPrompt, setup.options, setup.observe);
        }
        const more = start.tools ? (await import("./server-tools.ts")).serverToolOptions(start) : {};
        return new ClaudeSession(used, start, written, prose, markPrompt, more);
      };
      const openOn = (used: ClaudeConfig, start: SessionStart): Promise<Session> =>
        openMarked(config, refusedMarks, start, (marked, markPrompt) => openBare(used, marked, markPrompt));
      return openOnAccount(config, start, (named) => {
        if (!needsRelay(config, start.account)) return openOn(config, named);
        return openRelayed(config.upstream, (url) => openOn(viaRelay(config, url), named));
      });
    },

    forget: (bound) => forgetSession(config, bound),
    prune: (bound) => pruneSession(config, bound),
    erase: (bound) => eraseSession(config, bound),
    eraseMemory: (folder, configFolders) => eraseMemory(config, folder, configFolders),

    commands(scope, sandbox) {
      const key = digest(scope.folder, scope.untrusted?.isHarmless !== false, scope.userSetup, setupFacts(scope));
      const listing =
        commandLists.get(key) ?? import("./commands.ts").then((it) => it.listCommands(config, scope, sandbox));
      if (!commandLists.has(key)) setTimeout(() => commandLists.delete(key), limits.commandListMs).unref();
      commandLists.set(key, listing);
      return listing;
    },

    overhead: async (...setup) => (await import("./overhead.ts")).overheadOf(...setup),
    loaded: async (scope) => (await import("../setup/listing.ts")).listClaudeSetup(scope),

    async complete(request) {
      const { complete } = await import("./complete.ts");
      return complete(config, { ...request, text: config.upstream.keys.redact(request.text) });
    },
    signInState: async (account) => signInStateOf(config, account ?? noAccount),
    terminal: claudeTerminal(config),
  };
}

async function prepareTranscript(path: string, start: SessionStart): Promise<Session["written"]> {
  const { transcriptHash } = start.bound;
  if (start.from === "held" && (await cutAtHash(path, transcriptHash)))
    return { messages: 0, bytes: 0, transcriptHash };
  const { model } = start.settings;
  const whole = await readHistory(await start.engine.history(), model.contextTokens);
  const history = { ...whole, entries: withoutPrompt(whole.entries, start) };
  requireFitsWindow(history, model);
  const transcript = await render(history, start.engine.readFile);
  const native = start.goesOn ? endWithFailure(transcript) : undefined;
  const written = await syncFile(path, transcript);
  if (native) start.engine.emit({ type: "records", entries: [{ native }], transcriptHash: written.transcriptHash });
  return written;
}

/**
 * The binary can compact a history that fills the window. On one of several windows it pays for a request and then
 * fails.
 */
function requireFitsWindow({ entries, chars, isCut }: History, model: Model): void {
  const charsSent = (): number =>
    contextOf(entries, isClaudeModel).reduce((sum, { message }) => sum + charsOf(message.blocks), 0);
  if (isCut || (exceedsWindow(chars, model) && exceedsWindow(charsSent(), model)))
    throw new FailureError({ kind: "too_long", detail: "" });
}

function charsOf(blocks: readonly Block[]): number {
  return blocks.reduce((sum, block) => {
    if (block.type === "tool_result") return sum + charsOf(block.content);
    if (block.type === "tool_call") return sum + (JSON.stringify(block.input)?.length ?? 0);
    return block.type === "text" ? sum + block.text.length : sum;
  }, 0);
}

async function historyAsProse(start: SessionStart): Promise<string> {
  const prose = contextAsProse(await readContextBefore(start, isClaudeModel), isClaudeModel);
  return `This conversation began in another session. It went as follows.\n\n${prose}\n\nIt now goes on.`;
}

/** This is synchronous because every turn runs it, and a trip to the thread pool takes longer than the read. */
function readIfPresent(path: string): string | null {
  try {
    return existsSync(path) ? readFileSync(path, "utf8") : null;
  } catch {
    // The binary cannot read it either, and so starts none of its servers.
    return null;
  }
}
