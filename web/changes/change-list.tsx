import { useMutation } from "@tanstack/react-query";
import { FileMinus, FilePen, FilePlus, FileSymlink } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Changes, FileChange } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { plural } from "../../src/wording/amounts.ts";
import { joinRenames, type ShownChange } from "../../src/wording/file-changes.ts";
import { Button } from "../ui/button.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Patch } from "./patch.tsx";
import { Tick, type Ticks } from "./ticks.tsx";

interface ChangeListProps {
  /** A diff that was fetched by itself is dropped once its file's `version` changes. */
  changes: Omit<Changes, "files"> & { files: (FileChange & { version?: string })[] };
  /** This fetches one file's diff when the list was too large to include it. */
  fetchOne?: (path: string) => Promise<Changes>;
  ticks?: Ticks;
}

export function ChangeList({ changes, fetchOne, ticks }: ChangeListProps): ReactNode {
  const [files, omitted] = [joinRenames(changes.files), changes.omitted];
  const [count, setCount] = useState<number>(limits.pageItems);
  const sum = (side: "added" | "removed"): number => files.reduce((all, { lines }) => all + (lines?.[side] ?? 0), 0);
  const total = { added: sum("added"), removed: sum("removed") };
  const startsOpen =
    total.added + total.removed <= limits.unfoldedDiffLines && files.length <= limits.unfoldedDiffFiles;
  return (
    <div className="space-y-1">
      <div className="flex items-center gap-2.5">
        {ticks && files.length > 1 && (
          <Tick ticks={ticks} paths={files.flatMap(({ paths }) => paths)} name="all files" />
        )}
        <p className="text-xs text-muted">
          {plural(files.length + omitted, "file")} <Counts lines={total} />
        </p>
      </div>
      <ul aria-label="Changed files">
        {files.slice(0, count).map((file) => (
          <li key={file.path} className="flex gap-2.5">
            {ticks && (
              <Tick
                ticks={ticks}
                paths={file.paths}
                name={file.paths.join(" → ")}
                className="mt-1.5 pointer-coarse:mt-3.5"
              />
            )}
            <div className="min-w-0 flex-1">
              <Disclosure icon={icons[file.status]} summary={<Summary file={file} />} suggestOpen={startsOpen}>
                <Detail key={file.version} file={file} fetchOne={fetchOne} />
              </Disclosure>
            </div>
          </li>
        ))}
      </ul>
      {files.length > count && (
        <Button onClick={() => setCount(count * 4)}>Show more of {plural(files.length - count, "file")}</Button>
      )}
      {omitted > 0 && <p className="text-muted">{plural(omitted, "more file")} could not be listed.</p>}
    </div>
  );
}

const icons = { added: FilePlus, modified: FilePen, deleted: FileMinus, renamed: FileSymlink };

function Summary({ file: { paths, status, lines } }: { file: ShownChange }): ReactNode {
  return (
    <>
      <span className="min-w-0 py-1 font-mono text-xs text-ink wrap-anywhere">{paths.join(" → ")}</span>{" "}
      <span className="ml-auto shrink-0 text-xs">
        {status !== "modified" && status} {lines && <Counts lines={lines} />}
      </span>
    </>
  );
}

function Counts({ lines }: { lines: NonNullable<FileChange["lines"]> }): ReactNode {
  return (
    <span className="tabular-nums">
      <span className="text-good">+{lines.added}</span> <span className="text-bad">−{lines.removed}</span>
    </span>
  );
}

function Detail({ file, fetchOne }: Pick<ChangeListProps, "fetchOne"> & { file: ShownChange }): ReactNode {
  const fetching = useMutation({ mutationFn: async () => (await fetchOne?.(file.path))?.files[0]?.patch });
  const patch = file.patch ?? fetching.data;
  if (!file.lines) return <p className="text-muted">Binary, or too large to compare.</p>;
  if (patch === "") return <p className="text-muted">No line changed.</p>;
  if (patch) {
    return (
      <div className="card overflow-hidden">
        <Patch path={file.path} patch={patch} />
      </div>
    );
  }
  if (!fetchOne || fetching.isSuccess) return <p className="text-muted">Too long to show here.</p>;
  return (
    <Button disabled={fetching.isPending} onClick={() => fetching.mutate()}>
      Load this diff
    </Button>
  );
}
