import { existsSync, statSync } from "node:fs";
import { lstat, rm } from "node:fs/promises";
import { digest } from "../../base/digest.ts";
import { sortedEntries } from "../../base/sort-keys.ts";
import type { BoundSession } from "../../chat/binding.ts";
import { contextCommands } from "../../chat/command.ts";
import type { LoadedItem } from "../../chat/loaded.ts";
import { Problem } from "../../chat/problem.ts";
import { aiSdkRuntime } from "../ai-sdk/runtime.ts";
import { FailureError } from "../failure.ts";
import { openRelayed } from "../relay.ts";
import type { Runtime, SetupScope } from "../runtime.ts";
import { stateOfShortFile } from "../transcript.ts";
import { processesFor } from "../untrusted.ts";
import { type CodexConfig, notInstalled } from "./config.ts";
import { codexTarget } from "./content.ts";
import { credentialOf, isDirect, launchConfigOf, problemOfCredential, signInCommandOf } from "./credential.ts";
import { readHistory } from "./history.ts";
import { prepare } from "./preparation.ts";
import { LastRequests } from "./refresh.ts";
import { Refusals } from "./refusals.ts";
import { importedRuntime, render } from "./render.ts";
import { readThread, sessionFolder, threadPath, upToHash, writeThread } from "./thread-file.ts";
import { type CodexSetup, listSetup, readSetup } from "./user-setup.ts";

/** Runs Codex's agent through `codex app-server`. */
export function codexRuntime(config: CodexConfig): Runtime {
  const { name, binary, baseUrl, processes, userFolder } = config;
  const setupOf = ({ ruleSources, userSetup }: Pick<SetupScope, "ruleSources" | "userSetup">): CodexSetup =>
    readSetup(userFolder, ruleSources.home, userSetup !== undefined);
  /** What the user does not have adds nothing, so that a chat with no set-up keeps the last release's digests. */
  const fromUserFolder = (scope: SetupScope): { servers: unknown[]; options: unknown[] } => {
    try {
      const { files, settings, servers } = setupOf(scope);
      const credential = credentialOf(config);
      const options = [files, settings, isDirect(credential) ? {} : credential];
      return { servers: sortedEntries(servers), options: options.flatMap((table) => Object.entries(table)) };
    } catch (error) {
      // The agent then has to start anew, and that start tells the user.
      if (error instanceof Problem) return { servers: [], options: [error.detail] };
      throw error;
    }
  };
  const lastRequests = new LastRequests(config.env);
  const remove = (bound: BoundSession): Promise<void> => {
    lastRequests.forget(bound.sessionId);
    return rm(sessionFolder(config, bound), { force: true, recursive: true, maxRetries: 3 });
  };
  // The binary's size tells one version from another without starting it.
  const version = binary && statSync(binary).size;
  return {
    id: name,
    capabilities: { process: true, accounts: false, embedding: false },
    continuesImportsOf: importedRuntime,
    takesFile: codexTarget.takesFile,

    async digests(scope) {
      const hasSearch = (await import("./settings.ts")).maySearch(scope.folder, scope);
      const { serversDigest } = await import("../setup/mcp-servers.ts");
      const { servers, options } = fromUserFolder(scope);
      return {
        toolsDigest: digest(hasSearch, ...serversDigest(scope), ...servers),
        optionsDigest: digest(version, baseUrl, ...options),
      };
    },

    overhead: async (...setup) => (await import("./overhead.ts")).overheadOf(...setup),

    async loaded(scope) {
      const own = listSetup(setupOf(scope), scope.ruleSources.home);
      const shared = (await import("../setup/listing.ts")).listSharedSetup(scope);
      // Of two servers with one name, the project's counts, and then Codex's.
      const isSame = (a: LoadedItem, b: LoadedItem): boolean =>
        a.kind === "mcp_server" && b.kind === a.kind && a.name === b.name;
      const kept = own.filter((item) => !shared.some((other) => other.file === null && isSame(item, other)));
      return [
        ...kept,
        ...shared.filter((item) => !kept.some((other) => other.state !== "disabled" && isSame(item, other))),
      ];
    },

    async signInState() {
      if (!binary) throw notInstalled(name);
      if (problemOfCredential(config)) return { payer: null, signInCommand: signInCommandOf(config) };
      const launch = launchConfigOf(config);
      if (launch.credential.kind === "key") return { payer: launch.credential.payer };
      return (await import("./complete.ts")).signInStateOf(launch);
    },

    async inspect(bound, live, log) {
      const path = threadPath(config, bound);
      if (bound.transcriptHash === "") return "intact";
      if (live) return existsSync(path) ? "intact" : "missing";
      const found = await readThread(path);
      if (!found) return "missing";
      if (found.isLarge || (await upToHash(found.lines, bound.transcriptHash))) return "intact";
      if (found.isBroken || found.lines.length === 0) return "diverged";
      const { entries } = await readHistory(await log.history(), name);
      const { lines, isPartial } = await render(entries, name, log.readFile);
      return stateOfShortFile(found.lines, { lines: lines.map(({ json }) => json), isPartial });
    },

    async open(start) {
      const loading = import("./session.ts");
      const launch = orFailure(() => launchConfigOf(config, start));
      const setup = orFailure(() => setupOf(start));
      const own = { ...launch, processes: processesFor(processes, start.untrusted) };
      const preparation = await prepare(own, start);
      const path = threadPath(config, start.bound);
      // The session writes the thread once it knows its tools, which may take long. Until then the file must not count
      // as lost.
      if (!existsSync(path))
        await writeThread(path, { ...preparation.content, lines: [] }, { cwd: start.bound.folder, tools: [] });
      const { CodexSession } = await loading;
      const { credential, upstream } = own;
      // Codex routes a workspace's data to its region only if it talks to ChatGPT itself.
      if (credential.kind === "login") return new CodexSession(own, setup, start, preparation);
      const refusals = new Refusals();
      const { sessionId } = start.bound;
      // A gateway of the user's may not know `prewarm`, and would then answer the request again.
      const onRequest = isDirect(credential) ? lastRequests.noting(sessionId, start.settings.model.name) : undefined;
      return openRelayed(
        { ...upstream, onAnswer: refusals.note, onRequest },
        async (url) =>
          new CodexSession(
            { ...own, credential: { ...credential, baseUrl: url } },
            setup,
            start,
            preparation,
            refusals,
          ),
      );
    },

    refreshOf: ({ sessionId }) => lastRequests.refreshOf(sessionId),
    forget: remove,
    async prune(bound) {
      const stats = await lstat(threadPath(config, bound)).catch(() => null);
      await remove(bound);
      return stats?.size ?? 0;
    },
    erase: remove,
    commands: async () => contextCommands,

    async complete(request) {
      const launch = orFailure(() => launchConfigOf(config));
      const { credential, upstream } = launch;
      if (!isDirect(credential)) return (await import("./complete.ts")).completeWithCodex(launch, request);
      // A one-off completion needs no agent, so it goes straight to the API.
      const provider = { name, kind: "openai", baseUrl, apiKey: config.apiKey, keys: upstream.keys } as const;
      return aiSdkRuntime(provider, processes).complete(request);
    },
  };
}

/** Lets a turn fail with a problem's own remedy. */
function orFailure<Result>(read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw new FailureError({ kind: "other", detail: error.detail, remedy: error.remedy });
  }
}
