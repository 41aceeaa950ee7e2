import type { Stats } from "node:fs";
import { dirname } from "node:path";
import { Problem } from "../../chat/problem.ts";
import { readCheckpointsOfBranch } from "../../store/checkpoints.ts";
import { readEntriesOfTurn } from "../../store/entries.ts";
import type { Database } from "../../store/schema/tables.ts";
import { readToolTurns, type ToolTurn } from "../../store/tool-turns.ts";
import type { ChatContext } from "../../workspace/chat-context.ts";
import { changesOfChat } from "../checkpoints/changes.ts";
import type { Checkpoints } from "../checkpoints/checkpoints.ts";
import { type FolderFile, filesUnder } from "../folder-files.ts";
import { fromRaw, isPlainFolder, toRaw, withParents } from "../git/raw-paths.ts";

/** Which files of its folder are a chat's work. */
export interface Work {
  own: FolderFile[];
  /** It is empty where the folder is the user's own, which is not searched. */
  others: FolderFile[];
}

export async function findWork(db: Database, checkpoints: Checkpoints, context: ChatContext): Promise<Work> {
  const { chat, project, folder } = context;
  if (chat.worktree) {
    // Such a file ties a checkout to its repository, and a copy of it would commit to the original's branch.
    const isLink = ({ path, stats }: FolderFile): boolean => /(^|\/)\.git$/.test(path) && !stats.isDirectory();
    return { own: (await filesUnder(folder)).filter((file) => !isLink(file)), others: [] };
  }
  const changed = await changedPaths(db, checkpoints, chat.id);
  if (project.kind === "folder" && folder === project.path) return { own: await filesAt(folder, changed), others: [] };
  const all = await filesUnder(folder);
  const own = await chooseOwn(await readTurns(db, context), all, changed, project.kind === "scratch");
  return { own: all.filter((file) => own.has(file)), others: all.filter((file) => !own.has(file)) };
}

async function changedPaths(db: Database, checkpoints: Checkpoints, chatId: string): Promise<Set<string>> {
  const changes = await changesOfChat(db, checkpoints, chatId).catch((error) => {
    // The snapshots may be on another server's disk.
    if (!(error instanceof Problem)) throw error;
  });
  return new Set(changes?.files.map(({ path }) => toRaw(path)));
}

async function filesAt(folder: string, paths: ReadonlySet<string>): Promise<FolderFile[]> {
  const found: FolderFile[] = [];
  for (const path of paths) {
    // A folder on the way may since have become a link that leads anywhere.
    if (!(await isPlainFolder(folder, dirname(path)))) continue;
    found.push(...(await filesUnder(folder, path)).filter((file) => file.path === path));
  }
  return found;
}

interface Turns {
  own: ToolTurn[];
  others: ToolTurn[];
  /** Returns whether a tool call of one of these turns holds a file's or folder's name. */
  name(turns: ToolTurn[], name: string): Promise<boolean>;
}

async function readTurns(db: Database, { chat, folder }: ChatContext): Promise<Turns> {
  // A fork's branch also holds turns of the chat that it came from.
  const onBranch = new Set((await readCheckpointsOfBranch(db, chat.headId)).map(({ turnId }) => turnId));
  const isOwn = ({ id, chatId }: ToolTurn): boolean => chatId === chat.id || onBranch.has(id);
  const turns = await readToolTurns(db, folder);
  const calls = new Map<string, string>();
  async function name(some: ToolTurn[], raw: string): Promise<boolean> {
    const word = new RegExp(`(?<![\\w.-])${fromRaw(raw).replace(/[$()*+.?[\\\]^{|}]/g, "\\$&")}(?![\\w.-])`);
    for (const { id } of some) {
      if (!calls.has(id)) calls.set(id, await readCalls(db, id));
      if (word.test(calls.get(id) ?? "")) return true;
    }
    return false;
  }
  return { own: turns.filter(isOwn), others: turns.filter((turn) => !isOwn(turn)), name };
}

async function readCalls(db: Database, turnId: string): Promise<string> {
  const blocks = (await readEntriesOfTurn(db, turnId)).flatMap(({ message }) => message?.blocks ?? []);
  return blocks.flatMap((block) => (block.type === "tool_call" ? Object.values(Object(block.input)) : [])).join("\n");
}

/**
 * Snapshots miss ignored and large files and nested repositories, so a file's times tell whose turn wrote it. In doubt
 * it comes along, since the original stays.
 */
async function chooseOwn(
  turns: Turns,
  files: FolderFile[],
  changed: ReadonlySet<string>,
  isScratch: boolean,
): Promise<Set<FolderFile>> {
  const [own, unclaimed] = [new Set<FolderFile>(), [] as FolderFile[]];
  for (const file of files) {
    // Merely looking at a repository rewrites its index, so only making it or committing in it counts.
    if (repositoryOf(file.path) !== null && !(isScratch && /\.git\/(config|logs\/HEAD)$/.test(file.path))) continue;
    const author = await authorOf(turns, file, changed.has(file.path));
    if (author === "chat") own.add(file);
    else if (author === "nobody") unclaimed.push(file);
  }
  if (!isScratch) return own;

  // A background command, the user or a restored backup wrote these.
  const topOf = ({ path }: FolderFile): string => withParents(path)[0] ?? "";
  const tops = new Set([...own].map(topOf));
  for (const top of new Set(unclaimed.map(topOf))) if (await turns.name(turns.own, top)) tops.add(top);
  for (const file of unclaimed) if (tops.has(topOf(file))) own.add(file);

  // A part of a repository is of no use, so one in which the chat worked comes whole.
  const worked = new Set([...own].flatMap(({ path }) => withParents(path)));
  const repositories = new Set(
    files.map(({ path }) => repositoryOf(path)).filter((root) => worked.has(root || ".git")),
  );
  for (const file of files) {
    const root = repositoryOf(file.path);
    if (root === "" ? worked.has(".git") : withParents(file.path).some((path) => repositories.has(path))) own.add(file);
  }
  return own;
}

async function authorOf(
  turns: Turns,
  { path, stats }: FolderFile,
  isInSnapshots: boolean,
): Promise<"chat" | "another" | "nobody"> {
  const [own, others] = [runningAt(turns.own, stats), runningAt(turns.others, stats)];
  if (own.length === 0 && !isInSnapshots) return others.length > 0 ? "another" : "nobody";
  if (others.length === 0) return "chat";
  // Both were at work, so the calls that name the file, or else its nearest folder, decide.
  for (const name of path.split("/").reverse()) {
    if (await turns.name(turns.own, name)) return "chat";
    if (await turns.name(others, name)) return "another";
  }
  return "chat";
}

/** Returns the turns during which a file was made or last changed. The time of modification can be set to anything. */
function runningAt(turns: ToolTurn[], { birthtime, ctime }: Stats): ToolTurn[] {
  const times = [birthtime, ctime].map((time) => time.toISOString());
  return turns.filter(({ startedAt, endedAt }) =>
    times.some((time) => startedAt !== null && startedAt <= time && (endedAt === null || time <= endedAt)),
  );
}

/** Returns the folder that holds `.git`, for a file inside it. */
function repositoryOf(path: string): string | null {
  const at = `/${path}`.indexOf("/.git/");
  return at === -1 ? null : path.slice(0, Math.max(0, at - 1));
}
