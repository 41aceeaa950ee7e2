import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useMemo, useRef } from "react";
import { useSearch, useSearchParams } from "wouter";
import { limits } from "../../src/chat/limits.ts";
import { api, unwrap } from "../api/client.ts";
import { rewindOnly } from "../changes/rewind.ts";
import type { Item } from "../conversation/transcript.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { Button } from "../ui/button.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { showError } from "../ui/toasts.tsx";
import { findWords, IsSought, rangesOfWords, reveal } from "./sought-words.ts";

/** The URL names the message that a search led to. */
export function useSought(): string | null {
  return useSearchParams()[0].get("message");
}

function useSoughtWords(): string[] {
  const search = useSearch();
  return useMemo(() => new URLSearchParams(search).getAll("word").filter(Boolean), [search]);
}

/** A reply and its tool calls are one message, so this finds the part that holds the words. */
export function useSoughtItem(items: Item[]): Item | undefined {
  const [entryId, words] = [useSought(), useSoughtWords()];
  const parts = items.filter((item) => isFrom(item, entryId));
  const counts = parts.map((item) => new Set(findWords(searchedText(item), words).map(({ word }) => word)).size);
  return parts[counts.lastIndexOf(Math.max(...counts))];
}

function searchedText(item: Item): string {
  if (item.kind === "tool") return JSON.stringify(item.call.input).replace(/\\./g, " ");
  return item.kind === "reply" || item.kind === "prompt" ? item.text : "";
}

function isFrom(item: Item, entryId: string | null): boolean {
  return entryId !== null && item.key.startsWith(entryId);
}

/** A tool call also holds the messages among its subagent's steps. */
export function holds(item: Item, entryId: string | null): boolean {
  return isFrom(item, entryId) || (item.kind === "tool" && item.steps.some((step) => holds(step, entryId)));
}

export function Spotlight({ children }: { children: ReactNode }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const words = useSoughtWords();
  useEffect(() => {
    const element = box.current;
    if (!element) return;
    const mark = (): Range[] => {
      const ranges = rangesOfWords(element, words);
      CSS.highlights?.set("sought", new Highlight(...ranges));
      return ranges;
    };
    element.scrollIntoView({ block: "start" });
    const [first] = mark();
    if (first) reveal(first);
    // Code is coloured a moment later, in new nodes.
    const observer = new MutationObserver(mark);
    observer.observe(element, { subtree: true, childList: true });
    return () => observer.disconnect();
  }, [words]);
  return (
    <div ref={box} aria-current className="-mx-2 flow-root scroll-mt-24 rounded-lg px-2 ring-2 ring-accent/60">
      <IsSought value>{children}</IsSought>
    </div>
  );
}

/** This loads older pages until it reaches the sought message, or says why it is missing. */
export function Jump(): ReactNode {
  const entryId = useSought();
  return entryId && <JumpTo key={entryId} entryId={entryId} />;
}

function JumpTo({ entryId }: { entryId: string }): ReactNode {
  const feed = useFeed();
  const {
    data: place,
    error,
    refetch,
  } = useQuery({
    queryKey: ["branches", feed.chatId, entryId],
    queryFn: () => unwrap(api.chats[":id"].messages[":entryId"].$get({ param: { id: feed.chatId, entryId } })),
    gcTime: 0,
  });
  const older = useFeedState((view) => view.older);
  // The whole turn must be loaded, since a subagent's message is shown only under its call.
  const isLoaded = useFeedState(
    ({ messages }) => messages[0]?.turnId !== place?.message.turnId && messages.some(({ id }) => id === entryId),
  );
  const switching = useMutation({
    mutationFn: (afterEntry: string) => rewindOnly(feed.chatId, { afterEntry }),
    onSuccess: () => refetch(),
  });
  useEffect(() => {
    if (place?.otherBranch === null && !isLoaded && older !== null) feed.loadOlder(limits.pageItems).catch(showError);
  }, [feed, place, isLoaded, older]);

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
