import { spawn } from "node:child_process";
import { createReadStream, createWriteStream, existsSync } from "node:fs";
import { chmod, readdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { limits } from "../chat/limits.ts";
import { rewriteTexts } from "../store/rewrite-texts.ts";
import { takeSavedKeys } from "../store/saved-providers.ts";
import { databaseName } from "../store/sqlite/database.ts";
import { Keys } from "../text/keys.ts";
import { type Fingerprint, fingerprintOf, keysIn, markOf, withKeys, withMarks } from "./key-marks.ts";

/** Says what was done to keep the keys out of a backup. */
export const keysNote = "keys-taken-out";

const KeysNote = z.object({
  marks: z.array(z.string()),
  files: z.array(z.string()),
  /** Git names its objects by their hash, so a key cannot be taken out of one. These repositories are left out whole. */
  checkpoints: z.array(z.string()),
});
export type KeysNote = z.infer<typeof KeysNote>;

/** Takes the keys out of a backup's database, and out of those of its files that are `wanted`. */
export async function takeKeysOut(
  backup: string,
  known: readonly Fingerprint[],
  wanted: (path: string) => boolean = () => true,
): Promise<void> {
  const database = join(backup, databaseName);
  // Only the database knows of a key that another server has saved.
  const saved = new Keys(existsSync(database) ? takeSavedKeys(database) : []).values.map(fingerprintOf);
  const fingerprints = [...known, ...saved.filter(({ hash }) => !known.some((each) => each.hash === hash))];
  const note: KeysNote = { marks: fingerprints.map(markOf), files: [], checkpoints: [] };
  const holdsKey = async (content: AsyncIterable<Buffer>): Promise<boolean> =>
    (await find(content, fingerprints)).size > 0;
  const mark = (text: string): string => withMarks(text, fingerprints);
  if (fingerprints.length > 0) {
    if (existsSync(database)) await rewriteTexts(database, mark);
    for (const name of wanted("checkpoints") ? await readdir(join(backup, "checkpoints")).catch(() => []) : []) {
      const path = join("checkpoints", name);
      if (!(await holdsKey(objectsOf(join(backup, path))))) continue;
      await rm(join(backup, path), { recursive: true });
      note.checkpoints.push(path);
    }
    for await (const path of filesOf(backup, wanted)) {
      if (!(await holdsKey(createReadStream(join(backup, path))))) continue;
      await rewriteFile(join(backup, path), note.marks, mark);
      note.files.push(path);
    }
  }
  await writeFile(join(backup, keysNote), JSON.stringify(note), { mode: 0o600 });
}

export async function readKeysNote(backup: string): Promise<KeysNote> {
  const text = await readFile(join(backup, keysNote), "utf8").catch(() => null);
  return text === null ? { marks: [], files: [], checkpoints: [] } : KeysNote.parse(JSON.parse(text));
}

/**
 * Puts into a copy of a backup those of its keys that are still in use: by the server, or in the file that a file
 * replaces. A file keeps no mark of any other. Gives the files that have lost a key that way.
 */
export async function putKeysBack(
  draft: string,
  { marks, files }: KeysNote,
  present: { dataFolder: string; keys: readonly string[]; fingerprints: readonly Fingerprint[] },
): Promise<string[]> {
  if (marks.length === 0) return [];
  await rewriteTexts(join(draft, databaseName), (text) => withKeys(text, present.keys));
  const [marked, lacking] = [new Set(files), new Set<string>()];
  for await (const path of marked.size > 0 ? filesOf(draft, () => true) : []) {
    if (!marked.has(path)) continue;
    const inFile = await find(createReadStream(join(present.dataFolder, path)), present.fingerprints).catch(() => []);
    await rewriteFile(join(draft, path), marks, (text) => {
      const restored = withKeys(text, [...present.keys, ...inFile]);
      const cleared = marks.reduce((rest, mark) => rest.replaceAll(mark, ""), restored);
      if (cleared !== restored) lacking.add(path);
      return cleared;
    });
  }
  return [...lacking];
}

/** Links are not followed. The token's own file stays, and a change to an object of git's would damage it. */
async function* filesOf(folder: string, wanted: (path: string) => boolean, under = ""): AsyncGenerator<string> {
  for (const entry of await readdir(join(folder, under), { withFileTypes: true })) {
    const path = join(under, entry.name);
    if (!wanted(path) || /^(token|throughline\.db.*|checkpoints\/[^/]+\/objects)$|\.git\/objects$/.test(path)) continue;
    if (entry.isDirectory()) yield* filesOf(folder, wanted, path);
    else if (entry.isFile()) yield path;
  }
}

async function* objectsOf(repository: string): AsyncGenerator<Buffer> {
  const args = ["--git-dir", repository, "cat-file", "--batch-all-objects", "--batch", "--unordered"];
  const git = spawn("git", args, { env: { PATH: process.env.PATH }, stdio: ["ignore", "pipe", "ignore"] });
  const ended = new Promise<Error | null>((resolve) => git.on("error", resolve).on("close", () => resolve(null)));
  yield* git.stdout;
  const error = await ended;
  if (error) throw error;
}

/** Latin-1 gives each byte a character of its own, so any file can be searched, and written back unchanged. */
async function find(content: AsyncIterable<Buffer>, fingerprints: readonly Fingerprint[]): Promise<Set<string>> {
  const longest = Math.max(1, ...fingerprints.map(({ length }) => length));
  const keys = new Set<string>();
  let text = "";
  for await (const chunk of content) {
    text = text.slice(-longest) + chunk.toString("latin1");
    for (const key of keysIn(text, fingerprints)) keys.add(key);
  }
  return keys;
}

async function rewriteFile(file: string, marks: readonly string[], rewrite: (text: string) => string): Promise<void> {
  const longest = Math.max(1, ...marks.map(({ length }) => length));
  async function* rewritten(): AsyncGenerator<Buffer> {
    let text = "";
    for await (const chunk of createReadStream(file, { encoding: "latin1", highWaterMark: limits.readBytes })) {
      text = rewrite(text + chunk);
      // The end waits for the next chunk, in which a key or a mark may go on.
      yield Buffer.from(text.slice(0, -longest), "latin1");
      text = text.slice(-longest);
    }
    yield Buffer.from(text, "latin1");
  }
  const draft = `${file}.${keysNote}`;
  await pipeline(rewritten, createWriteStream(draft, { flags: "wx", mode: 0o600 }));
  await chmod(draft, (await stat(file)).mode);
  await rename(draft, file);
}
