import { Pencil } from "lucide-react";
import { type ReactNode, type RefObject, useEffect, useRef, useState } from "react";
import { resend } from "../branches/actions.ts";
import { BranchButtons } from "../branches/branch-buttons.tsx";
import { addToDraft } from "../composer/draft.ts";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { IconButton } from "../ui/button.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { forgetUnsaved, hasUnsaved, unsavedUnder } from "../ui/unsaved.ts";
import { Bubble } from "./bubble.tsx";
import { PromptEditor } from "./prompt-editor.tsx";
import type { Item } from "./transcript.ts";

export function Prompt({ item, turnId }: { item: Extract<Item, { kind: "prompt" }>; turnId: string }): ReactNode {
  const { entryId, text, files } = item;
  const { chatId } = useFeed();
  const opensTurn = useFeedState(({ turns }) => turns[turnId]?.prompts[0]?.id === entryId);
  const name = `prompt:${chatId}:${entryId}`;
  const [isEditing, setEditing] = useState(() => hasUnsaved(name));
  const sent = useEditRescue(name, entryId);
  if (isEditing) {
    const save = (edited: string): Promise<boolean> => {
      sent.current = edited;
      return resend(chatId, { turn: turnId, text: edited });
    };
    return (
      <div className="my-4">
        <PromptEditor name={name} text={text} saveLabel="Send again" save={save} onClose={() => setEditing(false)} />
      </div>
    );
  }
  return (
    <div className="group mt-4">
      <Bubble text={text} files={files} />
      <div className="on-hover mt-0.5 flex justify-end">
        <CopyButton label="Copy message" text={text} />
        {opensTurn && <IconButton small icon={Pencil} label="Edit message" onClick={() => setEditing(true)} />}
        {opensTurn ? (
          <BranchButtons point={{ beforeTurn: turnId }} prompt={item} />
        ) : (
          <BranchButtons point={{ afterEntry: entryId }} />
        )}
      </div>
    </div>
  );
}

/** An edit moves to the composer if its message leaves the branch. The caller stores sent text in the returned ref. */
function useEditRescue(name: string, entryId: string): RefObject<string> {
  const feed = useFeed();
  const sent = useRef("");
  useEffect(
    () => () => {
      if (!hasUnsaved(name) || feed.view.getState().messages.some(({ id }) => id === entryId)) return;
      for (const [, text] of unsavedUnder<string>(name))
        if (text !== sent.current) addToDraft(feed.chatId, { text, files: [] });
      forgetUnsaved(name);
    },
    [feed, name, entryId],
  );
  return sent;
}
