import { sha256 } from "../../base/digest.ts";
import { limits } from "../../chat/limits.ts";
import { stringsIn } from "../../text/claude-files.ts";
import { cachedReader, type Fields, fieldsOf, parseJson } from "./files.ts";

export interface ProjectServers {
  servers: Fields;
  /** The user switched these off with /mcp. */
  disabled: string[];
  /** The user refused these servers of .mcp.json. */
  rejected: string[];
}

/** This is all that we keep of .claude.json. */
interface ClaudeFile {
  servers: Fields;
  projects: Map<string, ProjectServers>;
  fingerprint: string | undefined;
}

/** Claude Code rewrites this file all the time, so a large one is parsed only when its lists of servers change. */
export const readClaudeFile = cachedReader<ClaudeFile>((bytes, path, last) => {
  const fingerprint = bytes.length > limits.smallClaudeFileBytes ? fingerprintOf(bytes) : undefined;
  if (fingerprint && fingerprint === last?.fingerprint) return last;
  const { mcpServers, projects } = parseJson(bytes, path);
  const lists = Object.entries(fieldsOf(projects)).map(([folder, project]): [string, ProjectServers] => {
    const { mcpServers: servers, disabledMcpServers: disabled, disabledMcpjsonServers: rejected } = fieldsOf(project);
    return [folder, { servers: fieldsOf(servers), disabled: stringsIn(disabled), rejected: stringsIn(rejected) }];
  });
  // A parsed string is a slice that would keep the whole file's text in memory.
  return structuredClone({ servers: fieldsOf(mcpServers), projects: new Map(lists), fingerprint });
}, limits.claudeFileBytes);

/** Hashes the value of each key that ends in `Servers`, and the folders that such values belong to. */
function fingerprintOf(bytes: Buffer): string | undefined {
  const text = bytes.toString("latin1");
  const token = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]/g;
  const parts = [...text.matchAll(/Servers"\s*:\s*[[{]|"\/[^"\n]*"\s*:\s*\{/g)].map(({ 0: key, index }) => {
    if (!key.startsWith("Servers")) return key;
    token.lastIndex = index + key.length;
    for (let depth = 1; depth > 0; ) {
      const [found] = token.exec(text) ?? [];
      if (!found) return text.slice(index);
      if (found.length === 1) depth += "[{".includes(found) ? 1 : -1;
    }
    return text.slice(index, token.lastIndex);
  });
  return parts.length > 0 ? sha256(parts.join()) : undefined;
}
