import { createHash } from "node:crypto";
import type { Git } from "./git.ts";
import { joinRecords } from "./raw-paths.ts";

/** A file's raw path, and its mode and content as in `100644 <object id>`. */
export type TreeFile = [path: string, version: string];

type Folder = Map<string, Folder | string>;

interface Entry {
  name: string;
  mode: string;
  id: string;
}

const folderMode = "40000";
const kinds: Record<string, string> = { [folderMode]: "tree", "160000": "commit" };

/**
 * Stores a tree for each list of files, with one process and no index. Where a file and a folder want the same place,
 * the later one gets it.
 */
export async function writeTrees(git: Git, lists: TreeFile[][]): Promise<string[]> {
  const folders: Entry[][] = [];
  // Git takes one folder at a time, so those within it go first.
  function add(folder: Folder): Entry[] {
    const entries = [...folder].map(([name, content]): Entry => {
      const [mode = "", id = ""] = typeof content === "string" ? content.split(" ") : [folderMode, idOf(add(content))];
      return { name, mode, id };
    });
    folders.push(entries);
    return entries;
  }
  const roots = lists.map((files) => folders.lastIndexOf(add(nested(files))));
  const input = joinRecords(folders.flatMap((entries) => [...entries.map(recordOf), ""]));
  const ids = (await git.line(["mktree", "-z", "--batch"], { input })).split("\n");
  return roots.map((at) => ids[at] ?? "");
}

function nested(files: TreeFile[]): Folder {
  const root: Folder = new Map();
  for (const [path, version] of files) {
    const steps = path.split("/");
    let folder = root;
    for (const step of steps.slice(0, -1)) {
      const known = folder.get(step);
      const inner: Folder = known instanceof Map ? known : new Map();
      folder.set(step, inner);
      folder = inner;
    }
    folder.set(steps.at(-1) ?? "", version);
  }
  return root;
}

function recordOf({ name, mode, id }: Entry): string {
  return `${mode} ${kinds[mode] ?? "blob"} ${id}\t${name}`;
}

/** Returns the id that git will give a folder. Git refuses a tree that names an object which it lacks. */
function idOf(entries: Entry[]): string {
  const keyOf = ({ name, mode }: Entry): string => (mode === folderMode ? `${name}/` : name);
  const body = entries
    .toSorted((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1))
    .map(({ name, mode, id }) => `${mode} ${name}\0${Buffer.from(id, "hex").toString("latin1")}`)
    .join("");
  const algorithm = entries[0]?.id.length === 40 ? "sha1" : "sha256";
  return createHash(algorithm).update(`tree ${body.length}\0${body}`, "latin1").digest("hex");
}
