import { useMutation, useQuery } from "@tanstack/react-query";
import { clsx } from "clsx";
import { type ReactNode, useEffect, useRef } from "react";
import { useSearch, useSearchParams } from "wouter";
import { rewindOnly } from "../changes/rewind.ts";
import { REVEAL_EVENT } from "../conversation/scrolling.ts";
import type { Item } from "../conversation/transcript.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { locate, type Sought } from "../feed/feed.ts";
import { Button } from "../ui/button.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { showError } from "../ui/toasts.tsx";
import { findPhrase, findWords, IsSought, rangesIn, reveal } from "./sought-words.ts";

/** A reply and its tool calls are one message, so this finds the part that is meant. */
export function useSoughtItem(items: Item[]): Item | undefined {
  const sought = useFeedState((view) => view.sought);
  const parts = items.filter((item) => isFrom(item, sought));
  const wordsIn = (item: Item): string[] => findWords(searchedText(item), sought?.words ?? []).map(({ word }) => word);
  const counts = parts.map((item) => new Set(wordsIn(item)).size);
  return parts[counts.lastIndexOf(Math.max(...counts))];
}

function searchedText(item: Item): string {
  if (item.kind === "tool") return JSON.stringify([item.call.input, item.result?.content]).replace(/\\./g, " ");
  return item.kind === "reply" || item.kind === "prompt" ? item.text : "";
}

/** An item's key is its message's id, with the index of its block where the message has several items. */
export function isFrom(item: Item, sought: Sought | null): boolean {
  if (!sought) return false;
  if (item.kind === "todos") return item.calls.some((call) => isFrom(call, sought));
  const { entryId, block } = sought;
  return [item.key, item.kind === "tool" ? item.resultKey : undefined].some(
    (key) => key === entryId || (block === undefined ? key?.startsWith(`${entryId}:`) : key === `${entryId}:${block}`),
  );
}

/** A tool call also holds the messages among its subagent's steps. */
export function holds(item: Item, sought: Sought | null): boolean {
  return isFrom(item, sought) || (item.kind === "tool" && item.steps.some((step) => holds(step, sought)));
}

export function Spotlight({ item, children }: { item: Item; children: ReactNode }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const sought = useFeedState((view) => view.sought);
  const isInOutput = item.kind === "tool" && item.resultKey === `${sought?.entryId}:${sought?.block}`;
  useEffect(() => {
    const element = box.current;
    if (!element || !sought || sought.isDone) return;
    const { words = [], match } = sought;
    const mark = (): Range | undefined => {
      const ranges = rangesIn(element, (text) => (match ? findPhrase(text, match.phrase) : findWords(text, words)));
      // A card's heading repeats a part of its input, and its output comes last.
      const inBody = ranges.filter(({ startContainer }) => !startContainer.parentElement?.closest("button"));
      const current = match && (inBody.at(isInOutput ? match.index - match.count : match.index) ?? ranges.at(-1));
      CSS.highlights?.set("sought", new Highlight(...ranges));
      CSS.highlights?.set("current", new Highlight(...(current ? [current] : [])));
      return current ?? ranges[0];
    };
    element.dispatchEvent(new Event(REVEAL_EVENT, { bubbles: true }));
    element.scrollIntoView({ block: "start" });
    const first = mark();
    if (first) reveal(first);
    // Code is coloured a moment later, in new nodes.
    const observer = new MutationObserver(mark);
    observer.observe(element, { subtree: true, childList: true });
    return () => {
      observer.disconnect();
      CSS.highlights?.clear();
    };
  }, [sought, isInOutput]);
  const isMarked = !sought?.isDone;
  return (
    <div
      ref={box}
      aria-current={isMarked || undefined}
      className={clsx("-mx-2 flow-root scroll-mt-24 rounded-lg px-2", isMarked && "ring-2 ring-accent/60")}
    >
      <IsSought value>{children}</IsSought>
    </div>
  );
}

/** This leads to the message that the URL names, or says why it is missing. */
export function Jump(): ReactNode {
  const entryId = useSearchParams()[0].get("message");
  return entryId && <JumpTo key={entryId} entryId={entryId} />;
}

function JumpTo({ entryId }: { entryId: string }): ReactNode {
  const feed = useFeed();
  const search = useSearch();
  const {
    data: place,
    error,
    refetch,
  } = useQuery({
    queryKey: ["branches", feed.chatId, entryId],
    queryFn: () => locate(feed.chatId, entryId),
    gcTime: 0,
  });
  const switching = useMutation({
    // The feed must hold the new branch before the message is sought in it.
    mutationFn: (afterEntry: string) => rewindOnly(feed.chatId, { afterEntry }).then(() => feed.open()),
    onSuccess: () => refetch(),
  });
  const isReady = useFeedState((view) => view.isLoaded) && place?.otherBranch === null && !switching.isPending;
  useEffect(() => {
    if (!isReady) return;
    feed.seek({ entryId, words: new URLSearchParams(search).getAll("word").filter(Boolean) }).catch(showError);
    return () => feed.unmark();
  }, [feed, isReady, entryId, search]);

  if (error) return <ErrorNotice error={error} />;
  const otherBranch = place?.otherBranch;
  if (!otherBranch) return null;
  return (
    <Notice
      tone="warn"
      detail="That message is on another branch of this chat."
      remedy="The branch that you leave is kept."
    >
      <Button disabled={switching.isPending} onClick={() => switching.mutate(otherBranch)}>
        Switch to it
      </Button>
    </Notice>
  );
}
