import { ArrowUp, Columns2, Square } from "lucide-react";
import {
  type ClipboardEvent,
  type KeyboardEvent,
  lazy,
  type ReactNode,
  Suspense,
  useEffect,
  useRef,
  useState,
} from "react";
import { flushSync } from "react-dom";
import type { Chat } from "../../src/chat/chat.ts";
import { limits } from "../../src/chat/limits.ts";
import { formatCount } from "../../src/wording/amounts.ts";
import { useIsLost } from "../api/live-lists.ts";
import { useChat } from "../api/queries.ts";
import { holdChat } from "../chats/actions.ts";
import { ContextGauge } from "../continuity/gauge.tsx";
import { useFeedState } from "../feed/context.tsx";
import { runningTurnOf } from "../feed/state.ts";
import { send } from "../outbox/outbox.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { isComposing, isSubmitKey } from "../ui/keys.ts";
import { showToast } from "../ui/toasts.tsx";
import { useWorktreeChoice } from "../worktree/choice.ts";
import { AttachButtons, AttachedFiles, DropTarget, useUploads } from "./attachments.tsx";
import { useCompletion } from "./completion.tsx";
import { DictationButton } from "./dictation.tsx";
import { changeDraft, emptyDraft, useDraft } from "./draft.ts";
import { COMPOSER_ID, focusComposer } from "./focus.ts";
import { complete, mentionAt } from "./mention.ts";
import { usePreparedAgent } from "./prepare.ts";
import { TurnSettings } from "./turn-settings.tsx";

const CompareDialog = lazy(() => import("../compare/compare-dialog.tsx"));
const WorktreePicker = lazy(() => import("../worktree/picker.tsx"));
// The user must be able to write even where this cannot be fetched.
const CacheLine = lazy<(props: { chat: Chat }) => ReactNode>(() =>
  import("./cache-line.tsx").catch(() => ({ default: () => null })),
);

const tooLong = {
  text: `A message holds at most ${formatCount(limits.promptChars)} characters.`,
  remedy: "Save the text in the project's folder, and mention the file with @.",
};

/** The composer needs only the chat's id, so the user can write while the server is unreachable. */
export function Composer({ chatId }: { chatId: string }): ReactNode {
  const chat = useChat(chatId).data;
  const box = useRef<HTMLTextAreaElement>(null);
  const { text, files } = useDraft(chatId);
  const [caret, setCaret] = useState(0);
  const [isComparing, setComparing] = useState(false);
  const { attach, uploading } = useUploads(chatId);
  const runningTurnId = useFeedState((feed) => runningTurnOf(feed)?.id);
  const hasHistory = useFeedState((feed) => feed.messages.length > 0);
  const isLost = useIsLost();
  const isRunning = runningTurnId !== undefined && !isLost;
  const canSend = /\S/.test(text) && uploading.length === 0;
  const mention = mentionAt(text, caret);
  const completion = useCompletion(chatId, mention, accept);
  const choice = useWorktreeChoice(chat);
  const worktree = choice?.isOn ? { base: choice.base } : undefined;
  // An agent that was started in the project's folder would be of no use in a worktree.
  usePreparedAgent(worktree ? undefined : chat, text, isRunning);
  useEffect(() => {
    box.current?.setSelectionRange(box.current.value.length, box.current.value.length);
    focusComposer();
  }, []);

  function accept(name: string): void {
    if (!mention) return;
    const completed = complete(text, mention, name);
    flushSync(() => changeDraft(chatId, { text: completed.text }));
    box.current?.setSelectionRange(completed.caret, completed.caret);
    setCaret(completed.caret);
  }

  function submit(steer: boolean): void {
    if (text.length > limits.promptChars) showToast(tooLong);
    else if (canSend) {
      send({ chatId, text, files, steer, worktree });
      changeDraft(chatId, emptyDraft);
      focusComposer();
    }
  }

  function stop(): void {
    if (isRunning) holdChat(chatId);
    focusComposer();
  }

  function onKeyDown(event: KeyboardEvent): void {
    if (completion.takesKey(event)) event.preventDefault();
    else if (event.key === "Escape" && !isComposing(event)) stop();
    else if (isSubmitKey(event)) {
      event.preventDefault();
      submit(isRunning && (event.metaKey || event.ctrlKey));
    }
  }

  function onPaste(event: ClipboardEvent): void {
    const { files: pasted, types } = event.clipboardData;
    // A spreadsheet or a word processor copies a picture of the text along with it.
    if (pasted.length === 0 || (types.includes("text/plain") && types.includes("text/html"))) return;
    event.preventDefault();
    attach(pasted);
  }

  return (
    <div>
      <Suspense>{chat && choice && <WorktreePicker chat={chat} choice={choice} />}</Suspense>
      <div className="relative rounded-xl border border-edge bg-raised has-[textarea:focus]:border-accent">
        {completion.list}
        <AttachedFiles chatId={chatId} files={files} uploading={uploading} />
        <textarea
          {...completion.boxAttributes}
          ref={box}
          id={COMPOSER_ID}
          aria-label="Message"
          placeholder={hintFor(isRunning, files.length)}
          className="block max-h-[min(20rem,30dvh)] w-full resize-none px-3.5 pt-3 pb-1 text-base outline-none field-sizing-content"
          value={text}
          onChange={({ target }) => {
            changeDraft(chatId, { text: target.value });
            setCaret(target.selectionStart);
          }}
          onSelect={(event) => setCaret(event.currentTarget.selectionStart)}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
        />
        <div className="flex items-center p-1.5">
          <AttachButtons attach={attach} />
          <DictationButton chatId={chatId} />
          {chat && !isRunning && (
            <IconButton icon={Columns2} label="Compare models" onClick={() => setComparing(true)} />
          )}
          <div className="ml-auto flex gap-1.5">
            {isRunning && canSend && (
              <Button title="Give it to the running turn" onClick={() => submit(true)}>
                Steer
              </Button>
            )}
            {isRunning && (
              <Button title="Stop this turn (Esc)" onClick={stop}>
                <Square className="size-3 fill-current" /> Stop
              </Button>
            )}
            <IconButton
              look="primary"
              icon={ArrowUp}
              label="Send"
              title={isRunning ? "Queue it for after this turn" : "Send"}
              disabled={!canSend}
              onClick={() => submit(false)}
            />
          </div>
        </div>
      </div>
      <div className="flex min-h-9 items-center justify-between">
        {chat && <TurnSettings chat={chat} />}
        {chat && <ContextGauge chat={chat} />}
      </div>
      <Suspense>{chat && hasHistory && <CacheLine key={chatId} chat={chat} />}</Suspense>
      <Suspense>{chat && isComparing && <CompareDialog chat={chat} onClose={() => setComparing(false)} />}</Suspense>
      <DropTarget attach={attach} />
    </div>
  );
}

function hintFor(isRunning: boolean, attached: number): string {
  // Files alone cannot be sent, and a greyed button would not say why.
  if (attached > 0) return `Say what to do with ${attached === 1 ? "this file" : "these files"}`;
  return isRunning ? "Queue a message, or steer this turn" : "Message, /command or @file";
}
