import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { FileDiff } from "lucide-react";
import { type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { Link } from "wouter";
import type { Checkpoint } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import type { Turn } from "../../src/chat/turn.ts";
import { formatCount, plural } from "../../src/wording/amounts.ts";
import { joinRenames } from "../../src/wording/file-changes.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat, useProject } from "../api/queries.ts";
import type { Item } from "../conversation/transcript.ts";
import { panelHref } from "../panel/address.ts";
import { type CountedFile, changesOfCalls } from "./called-changes.ts";

/** The result includes turns whose changes could not be checked. */
export function useCheckpoints(id: string): Checkpoint[] {
  const chat = useChat(id).data;
  const { data } = useQuery({
    queryKey: ["checkpoints", id, chat?.status, chat?.updatedAt],
    queryFn: () => unwrap(api.chats[":id"].checkpoints.$get({ param: { id }, query: {} })),
    placeholderData: keepPreviousData,
    enabled: chat !== undefined,
  });
  return data?.items ?? [];
}

interface TurnChangesProps {
  chatId: string;
  turn: Turn;
  /** The items are absent until all of them are loaded. */
  items: Item[] | undefined;
}

/** A turn that was imported has no checkpoint, so its own calls have to tell what it changed. */
export function TurnChanges({ chatId, turn, items }: TurnChangesProps): ReactNode {
  const checkpoint = useCheckpoints(chatId).find(({ turnId }) => turnId === turn.id);
  if (checkpoint?.files) return <CheckedChanges chatId={chatId} turnId={turn.id} count={checkpoint.files} />;
  const isUnchecked = checkpoint !== undefined || !turn.continuity;
  return isUnchecked && items && <CalledChanges chatId={chatId} items={items} />;
}

function CheckedChanges({ chatId, turnId, count }: { chatId: string; turnId: string; count: number }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const [isNear, setNear] = useState(false);
  // Each list costs the server a diff, and a page holds many turns.
  useEffect(() => {
    const options = { root: box.current?.closest("[role=log]"), rootMargin: "100% 0px" };
    const nearness = new IntersectionObserver((seen) => seen.some((it) => it.isIntersecting) && setNear(true), options);
    if (box.current) nearness.observe(box.current);
    return () => nearness.disconnect();
  }, []);
  const { data, isError } = useQuery({
    queryKey: ["turn-files", turnId, count],
    async queryFn() {
      const { files, omitted } = await unwrap(api.turns[":id"].changes.$get({ param: { id: turnId }, query: {} }));
      return { files: joinRenames(files).map(({ path, lines }) => ({ path, lines })), omitted };
    },
    enabled: isNear,
    staleTime: Number.POSITIVE_INFINITY,
  });
  return (
    <div ref={box}>
      <FileList
        count={data ? data.files.length + data.omitted : count}
        files={isError ? [] : data?.files}
        hrefOf={(file) => panelHref(chatId, "review", { turn: turnId, ...(file && { file }) })}
      />
    </div>
  );
}

function CalledChanges({ chatId, items }: { chatId: string; items: Item[] }): ReactNode {
  const folder = useProject(useChat(chatId).data?.projectId)?.path ?? "";
  const files = useMemo(() => changesOfCalls(items, folder), [items, folder]);
  return <FileList count={files.length} files={files} />;
}

interface FileListProps {
  count: number;
  /** Empty rows keep the room until the files arrive. */
  files: CountedFile[] | undefined;
  hrefOf?: (path?: string) => string;
}

const rowClass = "flex min-h-7 items-center gap-2 px-3 max-sm:min-h-[44px] pointer-coarse:min-h-[44px]";

function FileList({ count, files, hrefOf }: FileListProps): ReactNode {
  const [isWhole, setWhole] = useState(false);
  if (count === 0) return null;
  const listed = files?.length ?? count;
  // A button in the place of one row would save nothing.
  const isLong = listed > limits.turnFiles + 1;
  const shown = isLong && !isWhole ? limits.turnFiles : listed;
  const sum = (side: "added" | "removed"): number => files?.reduce((all, it) => all + (it.lines?.[side] ?? 0), 0) ?? 0;
  return (
    <div className="card mt-3 mb-2 overflow-hidden">
      <div className="flex items-center bg-panel pr-3">
        <Row href={hrefOf?.()} className="flex-1 py-1.5 font-medium">
          <FileDiff className="size-3.5 text-muted" /> {plural(count, "file")} changed
        </Row>
        {files && listed > 0 && <Counts lines={{ added: sum("added"), removed: sum("removed") }} />}
      </div>
      <ul aria-label="Files that the turn changed" className="border-t empty:hidden">
        {files?.slice(0, shown).map(({ path, lines }) => (
          <li key={path}>
            <Row href={hrefOf?.(path)} className={hrefOf && "hover:bg-panel"}>
              <span title={path} className="flex min-w-0 flex-1">
                <span className="truncate text-muted">{path.slice(0, path.lastIndexOf("/") + 1)}</span>
                <span className="max-w-full shrink-0 truncate">{path.split("/").at(-1)}</span>
              </span>{" "}
              {lines && <Counts lines={lines} />}
            </Row>
          </li>
        ))}
        {!files && [...Array(shown).keys()].map((place) => <li key={place} className={rowClass} />)}
      </ul>
      {isLong && (
        <button
          type="button"
          aria-expanded={isWhole}
          className={clsx(rowClass, "w-full text-xs text-muted hover:text-ink")}
          onClick={() => setWhole(!isWhole)}
        >
          {isWhole ? "Show fewer" : `Show ${plural(listed - shown, "more file")}`}
        </button>
      )}
    </div>
  );
}

function Row({ href, className, children }: { href?: string; className?: string; children: ReactNode }): ReactNode {
  const props = { className: clsx(rowClass, className), children };
  return href ? <Link href={href} {...props} /> : <div {...props} />;
}

function Counts({ lines }: { lines: NonNullable<CountedFile["lines"]> }): ReactNode {
  return (
    <span className="shrink-0 text-xs tabular-nums">
      <span className="text-good">+{formatCount(lines.added)}</span>{" "}
      <span className="text-bad">−{formatCount(lines.removed)}</span>
    </span>
  );
}
