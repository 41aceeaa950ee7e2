import { fileURLToPath } from "node:url";
import type { ContentBlock, McpServer } from "@agentclientprotocol/sdk";
import { limits } from "../../chat/limits.ts";
import { McpServers } from "../../chat/mcp-servers.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { NewTurn } from "../../chat/turn.ts";
import { type Client, unwrap } from "../../server/client.ts";

// What an editor brings to a turn, in the API's terms.

/** A linked file becomes a mention, and an embedded one an attachment, since it may hold changes that are not saved. */
export async function newTurnOf(api: Client, blocks: ContentBlock[]): Promise<NewTurn> {
  const files: NonNullable<NewTurn["files"]> = [];
  const attach = async (body: Buffer<ArrayBuffer>, name?: string): Promise<void> => {
    const query = { name: name?.slice(-limits.labelChars) || undefined };
    const { hash } = await unwrap(api.files.$post({ query }, { init: { body } }));
    files.push({ hash, name: query.name });
  };
  let text = "";
  const add = (words: string): void => {
    text += /\S$/.test(text) && /^\S/.test(words) ? ` ${words}` : words;
  };
  for (const block of blocks) {
    if (block.type === "text") add(block.text);
    else if (block.type === "image") await attach(Buffer.from(block.data, "base64"));
    else if (block.type === "resource_link") add(mentionOf(block.uri));
    else if (block.type === "resource") {
      const { resource } = block;
      const body = "text" in resource ? Buffer.from(resource.text) : Buffer.from(resource.blob, "base64");
      const name = placeOf(resource.uri) ?? resource.uri;
      if (body.length > 0) await attach(body, name);
      add(name);
    } else throw new Problem("invalid", "A prompt cannot hold audio.", "Send text, images, PDFs or text files.");
  }
  return { text: text.trim() === "" && files.length > 0 ? "See what is attached." : text, files };
}

function mentionOf(uri: string): string {
  const place = placeOf(uri);
  return place === null ? uri : `@"${place}"`;
}

/** Gives a file's path, with the lines of a selection as a mention names them. Any other resource has none. */
function placeOf(uri: string): string | null {
  try {
    const [, first, last = first] = /#L(\d+)(?:[:-]L?(\d+))?$/.exec(uri) ?? [];
    return fileURLToPath(uri) + (first ? `#L${first}-${last}` : "");
  } catch {
    return null;
  }
}

/** An editor lets a server have any name, but the name becomes a part of each tool's. */
export function mcpServersOf(servers: McpServer[]): McpServers {
  const recordOf = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  const named = new Map<string, unknown>();
  for (const server of servers.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
    const stem = server.name.replace(/[^\w-]+/g, "_").slice(0, limits.providerNameChars) || "editor";
    let name = stem;
    for (let count = 2; named.has(name); count++) name = `${stem}-${count}`;
    named.set(
      name,
      "url" in server
        ? { type: server.type, url: server.url, headers: recordOf(server.headers) }
        : { command: server.command, args: server.args, env: recordOf(server.env) },
    );
  }
  return parse(McpServers, Object.fromEntries(named));
}
