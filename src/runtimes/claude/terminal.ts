import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { TerminalCopy } from "../../chat/terminal.ts";
import type { TerminalSupport } from "../runtime.ts";
import { type ClaudeConfig, projectFolderName } from "./config.ts";
import { readHistory } from "./history.ts";
import { render } from "./render.ts";
import { type TerminalFile, turnsOf } from "./terminal-turns.ts";
import { syncFile } from "./transcript-file.ts";

/** Each copy has a folder of its own, so every transcript in it is this terminal's, also one begun by /clear. */
export function claudeTerminal(config: ClaudeConfig): TerminalSupport {
  const configFolderOf = (copy: Pick<TerminalCopy, "configFolder">): string => copy.configFolder ?? config.configFolder;
  const nameOf = (sessionId: string): string => `throughline-terminal-${sessionId}`;
  const folderOf = (copy: Omit<TerminalCopy, "bytes">): string =>
    join(configFolderOf(copy), "projects", nameOf(copy.sessionId));

  return {
    async copy({ folder, account, settings, instructions, mcpServers, ruleSources, untrusted, history, readFile }) {
      const { permissionModeOf, rulesForBinary, settingSourcesFor } = await import("./permission-settings.ts");
      const target = { sessionId: randomUUID(), configFolder: account.configFolder };
      const { sessionId } = target;
      const inCopy = (name: string): string => join(folderOf(target), name);
      await mkdir(folderOf(target), { recursive: true, mode: 0o700 });
      const { bytes } = await syncFile(
        inCopy(`${sessionId}.jsonl`),
        await render(await readHistory(history, settings.model.contextTokens), readFile),
      );
      // The settings go in files, since other users of the machine can read a command line.
      const autoMemoryDirectory = join(configFolderOf(target), "projects", projectFolderName(folder), "memory");
      const files = {
        "--settings": JSON.stringify({
          autoMemoryDirectory,
          permissions: rulesForBinary({ bound: { folder }, ruleSources, untrusted }, settings),
        }),
        "--mcp-config": JSON.stringify({ mcpServers }),
        "--append-system-prompt-file": instructions,
      };
      const args = [
        `--setting-sources=${settingSourcesFor(untrusted).join(",")}`,
        `--model=${settings.model.name}`,
        `--permission-mode=${permissionModeOf(settings.permissions)}`,
        `${bytes > 0 ? "--resume" : "--session-id"}=${sessionId}`,
      ];
      for (const [flag, content] of Object.entries(files)) {
        await writeFile(inCopy(flag.slice(2)), content, { mode: 0o600 });
        if (content) args.push(`${flag}=${inCopy(flag.slice(2))}`);
      }
      const given = Object.entries(config.env).filter((pair): pair is [string, string] => Boolean(pair[1]));
      const env = {
        ...Object.fromEntries(given),
        ...untrusted?.env,
        CLAUDE_CONFIG_DIR: configFolderOf(target),
        CLAUDE_CODE_PROJECT_DIR_NAME: nameOf(sessionId),
        DISABLE_AUTOUPDATER: "1",
      };
      return { copy: { ...target, bytes }, location: folderOf(target), args, env };
    },

    async read(copy) {
      const files: (TerminalFile & { changedAt: number })[] = [];
      let copied = "";
      for (const id of await sessionsIn(folderOf(copy))) {
        const path = join(folderOf(copy), `${id}.jsonl`);
        const [content, { mtimeMs }] = [await readFile(path), await stat(path)];
        const isCopy = id === copy.sessionId;
        if (isCopy) copied = content.toString("utf8", 0, copy.bytes);
        files.push({ text: content.toString("utf8", isCopy ? copy.bytes : 0), isCopy, changedAt: mtimeMs });
      }
      files.sort((a, b) => Number(b.isCopy) - Number(a.isCopy) || a.changedAt - b.changedAt);
      return turnsOf(copied, files);
    },

    async forget(copy) {
      const ids = await sessionsIn(folderOf(copy));
      for (const id of ids) await rm(join(configFolderOf(copy), "file-history", id), { recursive: true, force: true });
      // The terminal also keeps what was typed, for the up arrow. In an account's own folder that list is not ours.
      for (const name of copy.configFolder === null ? ["history.jsonl", "paste-cache"] : []) {
        await rm(join(config.configFolder, name), { recursive: true, force: true });
      }
      await rm(folderOf(copy), { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

async function sessionsIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => []);
  return names.flatMap((name) => name.match(/^([\w-]+)\.jsonl$/)?.[1] ?? []);
}
