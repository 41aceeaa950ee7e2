import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Checkpoint } from "../../src/chat/changes.ts";
import { plural } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat } from "../api/queries.ts";
import { panelHref } from "../panel/address.ts";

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

export function TurnChanges({ chatId, turnId }: { chatId: string; turnId: string }): ReactNode {
  const checkpoint = useCheckpoints(chatId).find((each) => each.turnId === turnId);
  if (!checkpoint?.files) return null;
  return (
    <Link
      href={panelHref(chatId, "review", { turn: turnId })}
      className="flex min-h-6 items-center gap-1 text-xs text-muted hover:text-ink pointer-coarse:min-h-8"
    >
      <FileDiff className="size-3.5" /> {plural(checkpoint.files, "file")} changed
    </Link>
  );
}
