import { randomUUID } from "node:crypto";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import sharp from "sharp";

export const fixtures = fileURLToPath(new URL("fixtures", import.meta.url));
/** The real binaries wrote these, driven by record.ts. */
export const recorded = join(fixtures, "../recorded");
/** The last release imported these, driven by record-old-import.ts. */
export const oldImport = join(fixtures, "../old-import");

/** Real transcripts from public repositories. They are kept outside this one, beside the checkout. */
export const realTranscripts = fileURLToPath(new URL("../../../shared/transcripts", import.meta.url));

export function lacksRealTranscripts() {
  if (existsSync(realTranscripts)) return false;
  console.warn(`Skipping the tests on real transcripts: ${realTranscripts} does not exist.`);
  return true;
}

/** Writes records as Claude Code does. Each follows the one before, unless `parentUuid` says otherwise. */
export function claudeSession({ cwd = "/no/such/shop", start = "2026-03-01T10:00:00Z", ...shared } = {}) {
  const common = { isSidechain: false, cwd, sessionId: randomUUID(), ...shared };
  const records = [];
  const add = (fields) => {
    const timestamp = new Date(Date.parse(start) + records.length * 1000).toISOString();
    const parentUuid = records.findLast(({ uuid }) => uuid)?.uuid ?? null;
    const record = { parentUuid, ...common, uuid: randomUUID(), timestamp, ...fields };
    records.push(record);
    return record;
  };
  const session = {
    id: common.sessionId,
    records,
    add,
    user: (content, more) => add({ type: "user", message: { role: "user", content }, ...more }),
    assistant(said, { id = `msg_${randomUUID()}`, model = "claude-sonnet-4-5-20250929", usage, ...more } = {}) {
      const content = typeof said === "string" ? [{ type: "text", text: said }] : said;
      return add({ type: "assistant", message: { id, role: "assistant", model, content, usage }, ...more });
    },
    call: (id, input = { command: "ls" }, { name = "Bash", ...more } = {}) =>
      session.assistant([{ type: "tool_use", id, name, input }], more),
    result: (id, content, more) => session.user([{ type: "tool_result", tool_use_id: id, content }], more),
    exchange(prompt, reply, more) {
      session.user(prompt);
      session.assistant(reply, more);
      return session;
    },
    text: () => records.map((record) => `${JSON.stringify(record)}\n`).join(""),
  };
  return session;
}

export function save(folder, name, content) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content.text?.() ?? content);
  return path;
}

export async function image(width, height, mediaType = "image/png") {
  const png = await sharp({ create: { width, height, channels: 3, background: "teal" } })
    .png()
    .toBuffer();
  return { type: "image", source: { type: "base64", media_type: mediaType, data: png.toString("base64") } };
}

/** Imports a path, and gives the import once it has ended. */
export async function importPath(it, path) {
  const { id } = await it.post("/api/imports", { path });
  return it.get(`/api/imports/${id}?wait=50`);
}

/** Imports one session from a folder of its own, and gives its chat. */
export async function importChat(it, session) {
  const { chats, skipped } = await importPath(it, save(it.folder(), "chat.jsonl", session));
  if (chats.length !== 1) throw new Error(`No chat was made: ${JSON.stringify(skipped)}`);
  return it.get(`/api/chats/${chats[0].id}`);
}

/** Each message as one line, as in "user: hello" or "tool: t1=README.md". */
export function lines(messages) {
  const word = (block) => {
    if (block.type === "tool_call") return `${block.name}(${block.id})`;
    if (block.type === "tool_result") return `${block.callId}=${block.content.map(word).join(" ")}`;
    return block.type === "file" ? block.mediaType : block.text;
  };
  return messages.map(
    ({ role, blocks, parentCallId }) =>
      `${parentCallId ? `[${parentCallId}] ` : ""}${role}: ${blocks.map(word).join(" ")}`,
  );
}
