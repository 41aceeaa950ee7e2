import { useMutation } from "@tanstack/react-query";
import { AlarmClock, X } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Family, WakeUp } from "../../src/chat/self-driving.ts";
import { type Cost, describeCost } from "../../src/wording/cost.ts";
import { descendantsOf, isAtWork } from "../../src/wording/family-tree.ts";
import { api, unwrap } from "../api/client.ts";
import { StatusMark } from "../chats/status-mark.tsx";
import { Button, IconButton } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { formatMoment } from "../ui/format.ts";

interface TreeProps {
  chatId: string;
  family: Family;
  stop: () => void;
  onClose: () => void;
}

export default function FamilyTree({ chatId, family, stop, onClose }: TreeProps): ReactNode {
  const sum = (field: keyof Cost): number => family.chats.reduce((usd, chat) => usd + chat[field], 0);
  const total = describeCost({ estimatedCostUsd: sum("estimatedCostUsd"), planCostUsd: sum("planCostUsd") });
  return (
    <Dialog title="Family tree" onClose={onClose}>
      <Generation family={family} parentId={null} currentId={chatId} />
      <div className="mt-3 flex flex-wrap items-center justify-between gap-2">
        <p className="text-xs text-muted">Estimate in all: {total}</p>
        {descendantsOf(family, chatId).some(isAtWork) && (
          <Button onClick={stop}>Stop this chat and its children</Button>
        )}
      </div>
    </Dialog>
  );
}

function Generation(props: { family: Family; parentId: string | null; currentId: string }): ReactNode {
  const { family, parentId, currentId } = props;
  const chats = family.chats.filter((chat) => chat.parentId === parentId);
  if (chats.length === 0) return null;
  return (
    <ul className={parentId ? "ml-4 border-l pl-1.5" : undefined}>
      {chats.map(({ id, title, status, ...cost }) => (
        <li key={id}>
          <Link
            href={`/chats/${id}`}
            aria-current={id === currentId ? "page" : undefined}
            className="flex items-center gap-2 rounded-md px-2 py-1.5 hover:bg-fill aria-[current]:font-semibold"
          >
            <StatusMark chat={{ status, unread: false }} />
            <span className="min-w-0 flex-1 truncate">{title ?? "New chat"}</span>{" "}
            <span className="text-xs font-normal text-muted">{describeCost(cost)}</span>
          </Link>
          {family.wakeUps.map((wakeUp) => wakeUp.chatId === id && <WakeUpRow key={wakeUp.id} wakeUp={wakeUp} />)}
          <Generation {...props} parentId={id} />
        </li>
      ))}
    </ul>
  );
}

function WakeUpRow({ wakeUp: { id, chatId, dueAt, text } }: { wakeUp: WakeUp }): ReactNode {
  const param = { id: chatId, wakeUpId: id };
  const cancelling = useMutation({
    mutationFn: () => unwrap(api.chats[":id"]["wake-ups"][":wakeUpId"].$delete({ param })),
  });
  return (
    <div className="ml-4 flex items-center gap-2 border-l pl-3.5 text-xs text-muted">
      <AlarmClock className="size-3.5" />
      <span className="min-w-0 flex-1 truncate">
        {formatMoment(dueAt)}: {text}
      </span>
      <IconButton small icon={X} label="Cancel this wake-up" onClick={() => cancelling.mutate()} />
    </div>
  );
}
