import { readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { sha256 } from "../../base/digest.ts";
import type { Damage } from "../../chat/import.ts";
import type { Fields } from "./fields.ts";
import type { FileStart, Format, ReadContext, Session, SessionReader } from "./format.ts";
import { countGemini } from "./gemini-count.ts";
import { GeminiReader } from "./gemini-records.ts";
import { lineFormat } from "./line-format.ts";
import { Tally } from "./tally.ts";
import { readHead, readMessages, readStart, readWholeText } from "./whole-file.ts";

const sign = /(?<!\\)"projectHash"|(?<!\\)"type"\s*:\s*"gemini"/;

const inLines = lineFormat({
  runtime: "import:gemini-cli",
  name: "Gemini CLI",
  usualPaths: (home, env) => [join(env.GEMINI_CLI_HOME || home, ".gemini", "tmp")],
  /** A session's subagents are in a folder that is named after it. */
  async pathsBeside(path) {
    const names = await readdir(dirname(path)).catch(() => []);
    const shortId = /-(\w{8})\.jsonl?$/.exec(path)?.[1];
    return names.filter((name) => shortId && name.startsWith(shortId)).map((name) => join(dirname(path), name));
  },
  sign,
  recognises: ({ fields }) =>
    ("sessionId" in fields && "projectHash" in fields) || "$set" in fields || fields.type === "gemini",
  newReader: () => new GeminiReader(),
  newCounter: countGemini,
});

/** Older versions keep a session as one JSON object, and write the whole file anew at each change. */
const startOfWhole = /^\s*\{\s*\n\s*"(sessionId|projectHash|directories|kind|lastUpdated|messages)"/;

export const gemini: Format = {
  ...inLines,
  async list(file) {
    const [session] = (await (startOfWhole.test(file.text) ? listWhole(file) : inLines.list(file))) ?? [];
    if (!session) return null;
    const { opening, path } = session;
    if (opening.subagent) opening.subagent.parentId = basename(dirname(path));
    else opening.folder = await folderOf(file);
    return [session];
  },
  open: (session, context) => new EitherReader(session, context),
};

async function listWhole({ path, text }: FileStart): Promise<Session[] | null> {
  if (!sign.test(text)) return null;
  const reader = new GeminiReader();
  for await (const fields of recordsOfWhole(path, [])) {
    reader.add({ fields, json: "", line: 1 });
    if (reader.opening().isComplete) break;
  }
  const { opening, isComplete } = reader.opening();
  return [{ path, opening, hasMessages: isComplete }];
}

/** Gives the records that the newer layout has for the same session. */
async function* recordsOfWhole(path: string, damage: Damage[]): AsyncGenerator<Fields> {
  yield (await readHead(path)).head;
  yield* readMessages(path, damage);
}

/** Reads a file of either layout, which only its content tells. */
class EitherReader implements SessionReader {
  private reader: Omit<SessionReader, "read">;
  private readonly ofLines: SessionReader;

  constructor(
    private readonly session: Session,
    private readonly context: ReadContext,
  ) {
    this.ofLines = inLines.open(session, context);
    this.reader = this.ofLines;
  }

  get position(): SessionReader["position"] {
    return this.reader.position;
  }

  get tally(): Tally {
    return this.reader.tally;
  }

  transcript(): ReturnType<SessionReader["transcript"]> {
    return this.reader.transcript();
  }

  async read(options?: { isGrowing?: boolean }): Promise<void> {
    const { session, context } = this;
    if (this.position?.bytes || !startOfWhole.test(await readStart(session.path))) return this.ofLines.read(options);
    const [reader, tally] = [new GeminiReader(), new Tally()];
    const count = countGemini(tally);
    for await (const fields of recordsOfWhole(session.path, options?.isGrowing ? [] : context.damage)) {
      count(fields);
      for (const entry of reader.add({ fields, json: JSON.stringify(fields), line: 1 })) context.spool.hold(entry);
      await context.throttle();
    }
    this.reader = { position: null, tally, transcript: () => reader.finish() };
  }
}

/**
 * A session holds only the SHA-256 of its folder. Newer versions name the folder in a file above. Otherwise it is
 * sought among the projects that the program knows, and the paths that the session mentions.
 */
async function folderOf({ path, text }: FileStart): Promise<string | undefined> {
  const read = (name: string): Promise<string> => readWholeText(join(path, "../..", name)).catch(() => "");
  const root = (await read(".project_root")).trim();
  if (root) return root;
  const hash = /"projectHash"\s*:\s*"(\w+)"/.exec(text)?.[1];
  const known = await Promise.all(["../../projects.json", "../../trustedFolders.json"].map(read));
  const mentioned = [...known, text].join().matchAll(/"((?:\/|[A-Za-z]:\\\\)(?:[^"\\\n]|\\\\){1,1000})"/g);
  for (const [, written = ""] of mentioned) {
    const named = written.replaceAll("\\\\", "\\");
    for (const { index } of named.matchAll(/[/\\]|$/g))
      if (sha256(named.slice(0, index)) === hash) return named.slice(0, index);
  }
  return undefined;
}
