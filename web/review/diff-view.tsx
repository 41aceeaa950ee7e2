import { clsx } from "clsx";
import { Columns2, ListTree } from "lucide-react";
import { type ReactNode, useEffect, useLayoutEffect, useRef, useState } from "react";
import { flushSync } from "react-dom";
import { plural } from "../../src/wording/amounts.ts";
import { load, save } from "../app/storage.ts";
import { Counts, totalLines } from "../changes/counts.tsx";
import { IconButton } from "../ui/button.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { useUnsaved } from "../ui/unsaved.ts";
import { type FileActions, FileDiff } from "./file-diff.tsx";
import { FileTree } from "./file-tree.tsx";
import { keepPlace } from "./keep-place.ts";
import type { Diff, ReviewedFile } from "./use-diff.ts";

const SPLIT_KEY = "split-diffs";
/** Below the first width two sides do not fit, and below the second the tree covers the diff. */
const [SPLIT_PX, TREE_PX] = [520, 800];

interface DiffViewProps {
  /** The viewed marks are kept under this name. */
  name: string;
  diff: Diff;
  title: ReactNode;
  /** The view scrolls to this file once it is listed. */
  startAt?: string | null;
  actions: Omit<FileActions, "setViewed" | "loadPatch">;
  /** The children stand above the files. */
  children: ReactNode;
}

export function DiffView({ name, diff, title, startAt, actions, children }: DiffViewProps): ReactNode {
  const { files, changes, error, isWhole } = diff;
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState({ forSplit: false, forTree: false });
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      const width = frame.current?.clientWidth ?? 0;
      const [forSplit, forTree] = [width >= SPLIT_PX, width >= TREE_PX];
      setRoom((last) => (last.forSplit === forSplit && last.forTree === forTree ? last : { forSplit, forTree }));
    });
    if (frame.current) observer.observe(frame.current);
    return () => observer.disconnect();
  }, []);
  const [wantsSplit, setSplit] = useState(() => load<boolean>(SPLIT_KEY) ?? false);
  const [wantsTree, setTree] = useState<boolean>();
  const showsTree = (wantsTree ?? room.forTree) && files.length > 0;

  // A mark names a version, and so lapses when its file changes.
  const [marks, setMarks] = useUnsaved<string[]>(`viewed:${name}`, []);
  const marked = new Set(marks);
  const viewed = files.filter(({ version }) => marked.has(version));
  function setViewed({ version }: ReviewedFile, isViewed: boolean): void {
    const present = changes?.files.map((file) => file.version) ?? [];
    setMarks(present.filter((each) => (each === version ? isViewed : marked.has(each))));
  }
  const allActions = { ...actions, setViewed, loadPatch: diff.loadPatch };

  const start = isWhole && files.find(({ paths }) => paths.includes(startAt ?? ""))?.path;
  useEffect(() => void (start && boxOf(frame.current, start)?.scrollIntoView()), [start]);
  function choose(path: string): void {
    if (!room.forTree) flushSync(() => setTree(undefined));
    const box = boxOf(frame.current, path);
    box?.scrollIntoView();
    box?.focus({ preventScroll: true });
  }

  return (
    <div ref={frame} className="flex min-h-0 flex-1 flex-col">
      <div className="flex min-h-11 shrink-0 items-center gap-x-2 border-b px-2 py-1">
        {title}
        <p className="ml-auto shrink-0 text-right text-xs text-muted">
          {changes && isWhole && files.length > 0 && (
            <>
              <span className="@max-md:block">
                {viewed.length > 0
                  ? `${viewed.length} of ${files.length} viewed`
                  : plural(files.length + changes.omitted, "file")}
              </span>{" "}
              <Counts lines={totalLines(files)} />
            </>
          )}
        </p>
        <div className="flex">
          {room.forSplit && (
            <IconButton
              icon={Columns2}
              label="Split view"
              aria-pressed={wantsSplit}
              onClick={() => {
                save(SPLIT_KEY, !wantsSplit);
                setSplit(!wantsSplit);
              }}
            />
          )}
          <IconButton
            icon={ListTree}
            label="File tree"
            aria-pressed={showsTree}
            disabled={files.length === 0}
            onClick={() => setTree(!showsTree)}
          />
        </div>
      </div>
      <div className="relative flex min-h-0 flex-1">
        {showsTree && (
          <nav
            aria-label="File tree"
            className={clsx(
              "overflow-y-auto bg-canvas p-1.5",
              room.forTree ? "w-56 shrink-0 border-r" : "absolute inset-0 z-20",
            )}
          >
            <FileTree files={files} isViewed={({ version }) => marked.has(version)} onChoose={choose} />
          </nav>
        )}
        <div
          ref={keepPlace}
          data-scroller
          inert={showsTree && !room.forTree}
          className="relative min-w-0 flex-1 overflow-y-auto [overflow-anchor:none]"
        >
          <div>
            <div className="space-y-2 border-b p-3 empty:hidden has-[h2]:border-0">
              {error && <ErrorNotice error={error} retry={diff.refetch} />}
              {children}
            </div>
            <ul aria-label="Changed files">
              {files.map((file, index) => (
                <FileDiff
                  key={file.path}
                  file={file}
                  startsNear={index === 0}
                  isViewed={marked.has(file.version)}
                  isSplit={wantsSplit && room.forSplit}
                  actions={allActions}
                />
              ))}
            </ul>
            {changes && changes.omitted > 0 && (
              <p className="p-3 text-muted">{plural(changes.omitted, "more file")} could not be listed.</p>
            )}
          </div>
        </div>
      </div>
    </div>
  );
}

function boxOf(frame: Element | null, path: string): HTMLElement | undefined {
  return [...(frame?.querySelectorAll<HTMLElement>("[data-file]") ?? [])].find(({ dataset }) => dataset.file === path);
}
