import { useMutation } from "@tanstack/react-query";
import { clsx } from "clsx";
import { GitFork, Undo2 } from "lucide-react";
import type { ReactNode } from "react";
import type { BranchPoint } from "../../src/chat/chat.ts";
import type { MessageDraft } from "../composer/draft.ts";
import { useFeed } from "../feed/context.tsx";
import { IconButton } from "../ui/button.tsx";
import { fork, rewind } from "./actions.ts";

interface BranchButtonsProps {
  point: BranchPoint;
  /** This message follows the point, and is offered for editing. */
  prompt?: MessageDraft;
  /** The point is the end of the chat, so there is nothing to rewind. */
  isHead?: boolean;
}

export function BranchButtons({ point, prompt, isHead }: BranchButtonsProps): ReactNode {
  const { chatId } = useFeed();
  const { mutate, isPending } = useMutation({ mutationFn: (action: typeof fork) => action(chatId, point, prompt) });
  const place = prompt ? "before this message" : "here";
  return (
    <>
      <IconButton small icon={GitFork} label={`Fork from ${place}`} disabled={isPending} onClick={() => mutate(fork)} />
      <IconButton
        small
        icon={Undo2}
        label={`Rewind to ${place}`}
        // The hidden button keeps its space, so that the others do not move when a turn begins.
        className={clsx(isHead && "invisible")}
        disabled={isPending}
        onClick={() => mutate(rewind)}
      />
    </>
  );
}
