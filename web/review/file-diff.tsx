import { useMutation } from "@tanstack/react-query";
import { clsx } from "clsx";
import { ChevronRight, CircleCheck, MessageSquare, Undo2 } from "lucide-react";
import { type ReactNode, type RefObject, useEffect, useMemo, useRef, useState } from "react";
import { limits } from "../../src/chat/limits.ts";
import { Counts } from "../changes/counts.tsx";
import { Tick, type Ticks } from "../changes/ticks.tsx";
import type { Place } from "../files/place.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { CommentCard } from "./comment-card.tsx";
import { place } from "./comments.ts";
import { DiffLines } from "./diff-lines.tsx";
import { HiddenLines } from "./hidden-lines.tsx";
import { parsePatch } from "./rows.ts";
import type { Comments } from "./use-comments.ts";
import type { ReviewedFile } from "./use-diff.ts";

const [HEADER_PX, LINE_PX, NEAR_PX] = [37, 20, 600];

/** What can be done with the files of a diff. Without a chat there are no comments and no reverts. */
export interface FileActions {
  setViewed(file: ReviewedFile, isViewed: boolean): void;
  loadPatch(file: ReviewedFile): Promise<void>;
  place?: Place;
  comments?: Comments;
  revert?: (file: ReviewedFile, hunk?: number) => void;
  ticks?: Ticks;
}

interface FileDiffProps {
  file: ReviewedFile;
  isViewed: boolean;
  isSplit: boolean;
  startsNear: boolean;
  actions: FileActions;
}

/** A file far from the screen is an empty box of about its height, so that a long review opens as fast as a short one. */
export function FileDiff(props: FileDiffProps): ReactNode {
  const { file, isViewed, actions } = props;
  const box = useRef<HTMLLIElement>(null);
  const { isNear, height } = useNearness(box, props.startsNear);
  const [choice, setChoice] = useState<{ isOpen: boolean; isViewed: boolean }>();
  const isOpen = choice?.isViewed === isViewed ? choice.isOpen : !isViewed;
  const rowCount = useMemo(() => Math.min(file.patch?.split("\n").length ?? 2, limits.laidOutLines), [file.patch]);
  const isShown = isNear || actions.comments?.all.some(({ path }) => path === file.path);
  /** A long file that folds would otherwise leave the reader far down in the next ones. */
  const thenFold = (change: () => void) => (): void => {
    const top = box.current?.closest("[data-scroller]")?.getBoundingClientRect().top ?? 0;
    if ((box.current?.getBoundingClientRect().top ?? 0) < top) box.current?.scrollIntoView();
    change();
  };
  return (
    <li
      ref={box}
      data-file={file.path}
      tabIndex={-1}
      className="border-b"
      style={isShown ? undefined : { height: isOpen ? (height ?? HEADER_PX + rowCount * LINE_PX) : HEADER_PX }}
    >
      {isShown && (
        <Header
          {...props}
          isOpen={isOpen}
          onToggle={thenFold(() => setChoice({ isOpen: !isOpen, isViewed }))}
          onViewed={thenFold(() => actions.setViewed(file, !isViewed))}
        />
      )}
      {isShown && isOpen && <Body {...props} />}
    </li>
  );
}

function useNearness(box: RefObject<HTMLElement | null>, startsNear: boolean): { isNear: boolean; height?: number } {
  const [state, setState] = useState<{ isNear: boolean; height?: number }>({ isNear: startsNear });
  useEffect(() => {
    if (!box.current) return;
    const observer = new IntersectionObserver(
      (entries) => {
        const { isIntersecting: isNear = false, boundingClientRect } = entries.at(-1) ?? {};
        setState((last) => (last.isNear === isNear ? last : { isNear, height: boundingClientRect?.height }));
      },
      { root: box.current.closest("[data-scroller]"), rootMargin: `${NEAR_PX}px 0px` },
    );
    observer.observe(box.current);
    return () => observer.disconnect();
  }, [box]);
  return state;
}

type HeaderProps = FileDiffProps & { isOpen: boolean; onToggle: () => void; onViewed: () => void };

function Header({ file, isViewed, isOpen, onToggle, onViewed, actions }: HeaderProps): ReactNode {
  const { ticks, revert, comments } = actions;
  const name = file.paths.join(" → ");
  const folderEnd = file.paths.length > 1 ? 0 : name.lastIndexOf("/") + 1;
  const commentCount = comments?.all.filter(({ path }) => path === file.path).length ?? 0;
  return (
    <div className={clsx("sticky top-0 z-10 flex min-h-9 items-center gap-1 bg-panel px-2", isOpen && "border-b")}>
      {ticks && <Tick ticks={ticks} paths={file.paths} name={name} className="mx-1" />}
      <button
        type="button"
        aria-expanded={isOpen}
        className="flex min-w-0 flex-1 items-center gap-1.5 self-stretch py-1 text-left text-xs"
        onClick={onToggle}
      >
        <ChevronRight className={clsx("text-muted", isOpen && "rotate-90")} />
        <span className="min-w-0 font-mono wrap-anywhere">
          <span className="text-muted">{name.slice(0, folderEnd)}</span>
          <span className={clsx(isViewed ? "text-muted" : "font-medium")}>{name.slice(folderEnd)}</span>
        </span>{" "}
        <span className="ml-auto flex shrink-0 items-center gap-1.5 pl-1 text-muted">
          {!isOpen && commentCount > 0 && (
            <MessageSquare role="img" aria-label="Has comments" className="text-accent" />
          )}
          {file.status !== "modified" && file.status} {file.lines && <Counts lines={file.lines} />}
        </span>
      </button>
      {revert && <IconButton small icon={Undo2} label={`Revert ${name}`} onClick={() => revert(file)} />}
      <Button
        look="quiet"
        aria-pressed={isViewed}
        aria-label={`Viewed ${name}`}
        className="h-6! text-xs"
        onClick={onViewed}
      >
        <CircleCheck className={clsx(isViewed && "fill-accent/20")} /> <span className="@max-md:hidden">Viewed</span>
      </Button>
    </div>
  );
}

function Body({ file, isSplit, actions }: FileDiffProps): ReactNode {
  const { comments, revert, loadPatch, place: folder } = actions;
  const { path, version, patch, lines, status } = file;
  const rows = useMemo(() => parsePatch(patch ?? ""), [patch]);
  const loading = useMutation({ mutationFn: () => loadPatch(file) });
  const shown = { path, version, rows };
  const notes = comments?.all
    .filter((comment) => comment.path === path)
    .map((comment) => {
      const placed = place(comment, shown);
      return { range: placed.range, node: <CommentCard key={comment.id} placed={placed} comments={comments} /> };
    });
  const hasBothSides = status === "modified" || status === "renamed";
  return (
    <>
      <DiffLines
        path={path}
        rows={rows}
        notes={notes}
        aboveHunk={(hunk) =>
          folder &&
          hasBothSides && <HiddenLines key={`${version} ${hunk}`} place={folder} path={path} rows={rows} hunk={hunk} />
        }
        isSplit={isSplit && hasBothSides}
        onPick={comments && ((range, gesture) => comments.pick(shown, range, gesture))}
        onRevertHunk={revert && hasBothSides ? (hunk) => revert(file, hunk) : undefined}
      />
      {rows.length === 0 && (
        <div className="px-3 py-2 text-muted">
          {!lines && "Binary, or too large to compare."}
          {lines && patch === "" && (status === "modified" ? "Only its mode changed." : "No line changed.")}
          {lines && patch === null && (
            <Button disabled={loading.isPending} onClick={() => loading.mutate()}>
              Load this diff
            </Button>
          )}
        </div>
      )}
    </>
  );
}
