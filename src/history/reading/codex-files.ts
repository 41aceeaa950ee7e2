import { access, constants, readdir, stat } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { type Fields, fieldsIn, stringIn } from "./fields.ts";
import type { ReadContext, Session } from "./format.ts";
import { LineFile, type LineRecord } from "./json-lines.ts";

// A fork's rollout holds only its own lines, and its `history_base` names the rollout that holds those before. Going
// back in a thread starts such a file too, whose name ends in `<thread id>_<rollout id>`.

export const rolloutFolders = ["sessions", "archived_sessions"];

function homeOf(path: string): string | undefined {
  for (let folder = dirname(path); folder !== dirname(folder); folder = dirname(folder))
    if (rolloutFolders.includes(basename(folder))) return dirname(folder);
  return undefined;
}

let lastIndex: { stamp: string; names: Map<unknown, string | undefined> } | undefined;

/** Gives the thread's newest name. The index is read once for all the rollouts of a home. */
export async function nameOfThread({ path, opening }: Session): Promise<string | undefined> {
  const file = join(homeOf(path) ?? dirname(path), "session_index.jsonl");
  // An index that cannot be read costs only the names.
  const stats = await access(file, constants.R_OK).then(
    () => stat(file),
    () => undefined,
  );
  if (!stats?.isFile()) return undefined;
  const stamp = `${file}:${stats.size}:${stats.ctimeMs}`;
  if (lastIndex?.stamp !== stamp) {
    const names = new Map<unknown, string | undefined>();
    for await (const records of new LineFile(file, []).read())
      for (const { fields } of records) names.set(fields.id, stringIn(fields.thread_name));
    lastIndex = { stamp, names };
  }
  return lastIndex.names.get(opening.sessionId);
}

/** Yields what precedes a rollout: the lines that its thread inherited, and then the thread's earlier files. */
export async function* earlierRecords({ path, opening }: Session, context: ReadContext): AsyncGenerator<LineRecord[]> {
  const { thread, rollout } = idsInName(path);
  // What a subagent inherits is in its parent's chat already.
  if (opening.subagent || (thread === rollout && !(await baseOf(path)))) return;
  const near = await rolloutsNear(path);
  const earlier = [...near].filter(([id, each]) => idsInName(each).thread === thread && id < (rollout ?? ""));
  const parts = earlier.sort(([a], [b]) => (a < b ? -1 : 1)).map(([, path]) => ({ path, end: Infinity }));
  for (let base = await baseOf(parts[0]?.path ?? path), end = Infinity; base; ) {
    const found = near.get(base.id) ?? context.pathOf?.(base.id);
    if (!found || found === path || parts.some((part) => part.path === found)) break;
    end = Math.min(end, base.end);
    parts.unshift({ path: found, end });
    base = await baseOf(found);
  }
  for (const part of parts) yield* recordsBefore(part.path, part.end);
}

/** The ordinal decides, since a byte offset is wrong once a file was compressed or saved with other line ends. */
async function* recordsBefore(path: string, end: number): AsyncGenerator<LineRecord[]> {
  let next = (await baseOf(path))?.end ?? 0;
  for await (const records of new LineFile(path, []).read()) {
    const before = records.filter(({ fields: { ordinal } }) => {
      next = (typeof ordinal === "number" ? ordinal : next) + 1;
      return next <= end;
    });
    yield before;
    if (before.length < records.length) return;
  }
}

export function baseIn(header: Fields): { id: string; end: number } | undefined {
  const { thread_id: id, end_ordinal_exclusive: end } = fieldsIn(header.history_base);
  return typeof id === "string" && typeof end === "number" ? { id, end } : undefined;
}

async function baseOf(path: string): Promise<ReturnType<typeof baseIn>> {
  for await (const [first] of new LineFile(path, []).read()) if (first) return baseIn(fieldsIn(first.fields.payload));
  return undefined;
}

function idsInName(path: string): { thread?: string; rollout?: string } {
  const [, thread, rollout = thread] = /([0-9a-f-]{36})(?:_([0-9a-f-]{36}))?\.jsonl(\.zst)?$/.exec(path) ?? [];
  return { thread, rollout };
}

/** Lists the rollouts of the same home, or else of the same folder, by their ids. */
async function rolloutsNear(path: string): Promise<Map<string, string>> {
  const home = homeOf(path);
  const found = new Map<string, string>();
  for (const folder of home ? rolloutFolders.map((name) => join(home, name)) : [dirname(path)]) {
    for (const name of await readdir(folder, { recursive: home !== undefined }).catch(() => [])) {
      const { rollout } = idsInName(name);
      if (rollout) found.set(rollout, join(folder, name));
    }
  }
  return found;
}
