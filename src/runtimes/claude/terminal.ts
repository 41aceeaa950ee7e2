import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { inSettings } from "../../chat/known-servers.ts";
import { savedKeyFile, type TerminalCopy } from "../../chat/terminal.ts";
import type { TerminalSupport } from "../runtime.ts";
import { nameOnCloud } from "./cloud-models.ts";
import { type ClaudeConfig, projectFolderName } from "./config.ts";
import {
  ownFoldersOf,
  prepareConfigFolder,
  settingsThatKeepFiles,
  skipOnboarding,
  writeUnsetScript,
} from "./config-folder.ts";
import { readHistory } from "./history.ts";
import { render } from "./render.ts";
import { loginFolderOf, signInFolderOf, signInOf } from "./sign-in.ts";
import { cloudOf, pickVariables, secretVariables } from "./sign-in-variables.ts";
import { type TerminalFile, turnsOf } from "./terminal-turns.ts";
import { syncFile } from "./transcript-file.ts";
import { scopeOf, userServersOf } from "./user-setup.ts";

/** Each copy has a folder of its own, so every transcript in it is this terminal's, also one begun by /clear. */
export function claudeTerminal(config: ClaudeConfig): TerminalSupport {
  const configFolderOf = (copy: Pick<TerminalCopy, "configFolder">): string => copy.configFolder ?? config.configFolder;
  const nameOf = (sessionId: string): string => `throughline-terminal-${sessionId}`;
  const folderOf = (copy: Omit<TerminalCopy, "bytes">): string =>
    join(configFolderOf(copy), "projects", nameOf(copy.sessionId));

  return {
    async copy(start) {
      const { folder, account, settings, instructions, mcpServers, ruleSources, untrusted, history, readFile } = start;
      const scope = scopeOf(start, folder);
      const joined = prepareConfigFolder(config, account, scope.userSetup);
      const signIn = signInOf(config, account);
      const secrets = secretVariables.filter((name) => signIn.env[name]);
      const { permissionModeOf, rulesForBinary, settingSourcesFor } = await import("./permission-settings.ts");
      const target = { sessionId: randomUUID(), configFolder: account.configFolder };
      const { sessionId } = target;
      const inCopy = (name: string): string => join(folderOf(target), name);
      await mkdir(folderOf(target), { recursive: true, mode: 0o700 });
      const { bytes } = await syncFile(
        inCopy(`${sessionId}.jsonl`),
        await render(await readHistory(history, settings.model.contextTokens), readFile),
      );
      if (account.apiKey && account.source === inSettings)
        await writeFile(inCopy(savedKeyFile), account.apiKey, { mode: 0o600 });
      // The settings go in files, since other users of the machine can read a command line.
      const autoMemoryDirectory = join(configFolderOf(target), "projects", projectFolderName(folder), "memory");
      if (!account.apiKey) skipOnboarding(joined);
      const files = {
        "--settings": JSON.stringify({
          ...signIn.settings,
          ...settingsThatKeepFiles(config, account),
          env: { ...joined.env, ...pickVariables(signIn.env, (name) => !secrets.includes(name)), ...untrusted?.env },
          disabledMcpjsonServers: userServersOf(scope).refused,
          autoMemoryDirectory,
          permissions: rulesForBinary({ bound: { folder }, ruleSources, untrusted }, settings),
        }),
        "--mcp-config": JSON.stringify({ mcpServers: { ...userServersOf(scope).added, ...mcpServers } }),
        "--append-system-prompt-file": instructions,
      };
      const args = [
        `--setting-sources=${settingSourcesFor(scope).join(",")}`,
        `--model=${nameOnCloud(settings.model.name, cloudOf(signIn.env))}`,
        `--permission-mode=${permissionModeOf(settings.permissions)}`,
        `${bytes > 0 ? "--resume" : "--session-id"}=${sessionId}`,
      ];
      for (const [flag, content] of Object.entries(files)) {
        await writeFile(inCopy(flag.slice(2)), content, { mode: 0o600 });
        if (content) args.push(`${flag}=${inCopy(flag.slice(2))}`);
      }
      const env = {
        ...pickVariables(config.env, () => true),
        ...pickVariables(joined.env, (name) => name === "CLAUDE_CODE_PLUGIN_SEED_DIR"),
        ...(secrets.length > 0 && { CLAUDE_ENV_FILE: writeUnsetScript(config) }),
        ...untrusted?.env,
        CLAUDE_CONFIG_DIR: joined.path,
        CLAUDE_SECURESTORAGE_CONFIG_DIR: loginFolderOf(config, account),
        CLAUDE_CODE_PROJECT_DIR_NAME: nameOf(sessionId),
        DISABLE_AUTOUPDATER: "1",
      };
      const tokens = { variables: secrets, settingsFolder: signInFolderOf(config, account) };
      return { copy: { ...target, bytes }, location: folderOf(target), args, env, tokens };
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
      return turnsOf(copied, files, await readSubagents(folderOf(copy)));
    },

    async forget(copy) {
      const ids = await sessionsIn(folderOf(copy));
      for (const id of ids) await rm(join(configFolderOf(copy), "file-history", id), { recursive: true, force: true });
      // The terminal also keeps what was typed, for the up arrow.
      for (const folder of ownFoldersOf(config))
        for (const name of ["history.jsonl", "paste-cache"])
          await rm(join(folder, name), { recursive: true, force: true });
      await rm(folderOf(copy), { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

async function sessionsIn(folder: string): Promise<string[]> {
  const names = await readdir(folder).catch(() => []);
  return names.flatMap((name) => name.match(/^([\w-]+)\.jsonl$/)?.[1] ?? []);
}

async function readSubagents(folder: string): Promise<string[]> {
  const names = await readdir(folder, { recursive: true }).catch(() => []);
  const transcripts = names.filter((name) => /[\\/]subagents[\\/](.+[\\/])?agent-[\w-]+\.jsonl$/.test(name));
  return Promise.all(transcripts.map((name) => readFile(join(folder, name), "utf8")));
}
