import { existsSync, statSync } from "node:fs";
import { lstat, rm } from "node:fs/promises";
import { digest } from "../../base/digest.ts";
import { sortedEntries } from "../../base/sort-keys.ts";
import type { BoundSession } from "../../chat/binding.ts";
import { contextCommands } from "../../chat/command.ts";
import { aiSdkRuntime } from "../ai-sdk/runtime.ts";
import { openRelayed } from "../relay.ts";
import type { Runtime } from "../runtime.ts";
import { stateOfShortFile } from "../transcript.ts";
import { processesFor } from "../untrusted.ts";
import type { CodexConfig } from "./config.ts";
import { codexTarget } from "./content.ts";
import { readHistory } from "./history.ts";
import { prepare } from "./preparation.ts";
import { importedRuntime, render } from "./render.ts";
import { readThread, sessionFolder, threadPath, upToHash, writeThread } from "./thread-file.ts";

/** Runs Codex's agent through `codex app-server`. */
export function codexRuntime(config: CodexConfig): Runtime {
  const { name, binary, baseUrl, apiKey, processes, upstream } = config;
  // A one-off completion needs no agent, so it goes straight to the API.
  const { complete } = aiSdkRuntime({ name, kind: "openai", baseUrl, apiKey, keys: upstream.keys }, processes);
  const remove = (bound: BoundSession): Promise<void> =>
    rm(sessionFolder(config, bound), { force: true, recursive: true, maxRetries: 3 });
  // The binary's size tells one version from another without starting it.
  const optionsDigest = digest(binary && statSync(binary).size, baseUrl);
  return {
    id: name,
    capabilities: { process: true, accounts: false, embedding: false },
    continuesImportsOf: importedRuntime,
    takesFile: codexTarget.takesFile,

    async digests({ folder, mcpServers = {}, ...rules }) {
      const hasSearch = (await import("./settings.ts")).maySearch(folder, rules);
      return { toolsDigest: digest(hasSearch, ...sortedEntries(mcpServers)), optionsDigest };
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
      const preparation = await prepare(config, start);
      const path = threadPath(config, start.bound);
      // The session writes the thread once it knows its tools, which may take long. Until then the file must not count
      // as lost.
      if (!existsSync(path))
        await writeThread(path, { ...preparation.content, lines: [] }, { cwd: start.bound.folder, tools: [] });
      const { CodexSession } = await loading;
      const own = { ...config, processes: processesFor(processes, start.untrusted) };
      return openRelayed(upstream, async (url) => new CodexSession({ ...own, baseUrl: url }, start, preparation));
    },

    forget: remove,
    async prune(bound) {
      const stats = await lstat(threadPath(config, bound)).catch(() => null);
      await remove(bound);
      return stats?.size ?? 0;
    },
    erase: remove,
    commands: async () => contextCommands,
    complete,
  };
}
