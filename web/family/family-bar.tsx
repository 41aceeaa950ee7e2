import { useMutation } from "@tanstack/react-query";
import { Network } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import type { Chat } from "../../src/chat/chat.ts";
import { plural } from "../../src/wording/amounts.ts";
import { descendantsOf, isAtWork } from "../../src/wording/family-tree.ts";
import { api, unwrap } from "../api/client.ts";
import { returnToDraft } from "../composer/draft.ts";
import { useFeedState } from "../feed/context.tsx";
import { Button } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { Notice } from "../ui/notice.tsx";
import { useFamily } from "./use-family.ts";

const FamilyTree = lazy(() => import("./family-tree.tsx"));

export function FamilyBar({ chat }: { chat: Chat }): ReactNode {
  const { id } = chat;
  const family = useFamily(chat);
  const [showsTree, setShowsTree] = useState(false);
  const wasStopped = useFeedState(({ turns, messages }) => turns[messages.at(-1)?.turnId ?? ""]?.status === "stopped");
  const stopping = useMutation({
    mutationFn: () => unwrap(api.chats[":id"].family.stop.$post({ param: { id } })),
    onSuccess: (stopped) => returnToDraft(id, stopped),
  });
  if (!family) return null;

  const below = descendantsOf(family, id);
  const atWork = below.filter(isAtWork).length;
  const wakeUp = family.wakeUps.find(({ chatId }) => chatId === id);
  const facts = [
    family.chats[0]?.id !== id && "Started by another chat",
    below.length > 0 && plural(below.length, "child chat"),
    atWork > 0 && `${atWork} at work`,
    wakeUp && `Wakes at ${formatMoment(wakeUp.dueAt)}`,
  ];
  const stop = (
    <Button disabled={stopping.isPending} onClick={() => stopping.mutate()}>
      Stop them too
    </Button>
  );
  return (
    <>
      {wasStopped && atWork > 0 && !isAtWork(chat) && (
        <Notice
          tone="warn"
          detail={`This chat is stopped, but ${plural(atWork, "child chat is", "child chats are")} still at work.`}
          remedy="Their results will wake it again."
        >
          {stop}
        </Notice>
      )}
      <div className="card flex items-center gap-2 bg-panel pr-1 pl-3 text-xs">
        <Network className="size-3.5 text-muted" />
        <span className="min-w-0 flex-1 truncate">{facts.filter(Boolean).join(" · ")}</span>
        <Button look="quiet" onClick={() => setShowsTree(true)}>
          Family tree
        </Button>
      </div>
      <Suspense>
        {showsTree && (
          <FamilyTree chatId={id} family={family} stop={() => stopping.mutate()} onClose={() => setShowsTree(false)} />
        )}
      </Suspense>
    </>
  );
}
