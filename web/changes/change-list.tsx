import { FileMinus, FilePen, FilePlus, FileSymlink } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { FileChanges } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { plural } from "../../src/wording/amounts.ts";
import { joinRenames, type ShownChange } from "../../src/wording/file-changes.ts";
import { DiffLines } from "../review/diff-lines.tsx";
import { parsePatch } from "../review/rows.ts";
import { Button } from "../ui/button.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Counts, totalLines } from "./counts.tsx";
import { Tick, type Ticks } from "./ticks.tsx";

/** This is a short list for a dialog or a card. */
export function ChangeList({ changes, ticks }: { changes: FileChanges; ticks?: Ticks }): ReactNode {
  const [files, omitted] = [joinRenames(changes.files), changes.omitted];
  const [count, setCount] = useState<number>(limits.pageItems);
  const total = totalLines(files);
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
                <Detail file={file} />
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

function Detail({ file: { path, lines, patch } }: { file: ShownChange }): ReactNode {
  if (!lines) return <p className="text-muted">Binary, or too large to compare.</p>;
  if (!patch) return <p className="text-muted">{patch === "" ? "No line changed." : "Too long to show here."}</p>;
  return (
    <div className="card @container overflow-hidden">
      <DiffLines path={path} rows={parsePatch(patch)} />
    </div>
  );
}
