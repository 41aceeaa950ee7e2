import { MessageSquare, Trash2 } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffectEvent, useLayoutEffect, useRef } from "react";
import { IconButton } from "../ui/button.tsx";
import { isTouchScreen } from "../ui/keys.ts";
import type { Placed } from "./comments.ts";
import type { Comments } from "./use-comments.ts";

export function CommentCard({ placed, comments }: { placed: Placed; comments: Comments }): ReactNode {
  const { comment, range, place } = placed;
  const { id, text } = comment;
  const field = useRef<HTMLTextAreaElement>(null);
  const takeFocus = useEffectEvent(() => {
    // A card also appears when the agent changes its lines, and must not then take the focus from another field.
    if (comments.activeId !== id || (text !== "" && document.activeElement !== document.body)) return;
    field.current?.focus();
    field.current?.setSelectionRange(text.length, text.length);
  });
  useLayoutEffect(() => takeFocus(), []);
  function leave(event: KeyboardEvent): void {
    const isDone = event.key === "Escape" || (event.key === "Enter" && (event.metaKey || event.ctrlKey));
    if (!isDone || event.nativeEvent.isComposing) return;
    comments.activate(undefined);
    event.currentTarget.closest<HTMLElement>("[data-lines]")?.focus({ preventScroll: true });
    if (text.trim() === "") comments.remove(id);
  }
  return (
    <div data-anchor className="border-y bg-panel p-2 font-sans text-sm">
      <div className="card max-w-2xl border-edge bg-raised has-[textarea:focus]:border-accent">
        <div className="flex items-center gap-1.5 pt-1 pr-1 pl-2.5 text-xs text-muted">
          <MessageSquare className="size-3.5! text-accent" />
          <p className="min-w-0 flex-1 wrap-anywhere">
            {range ? `On ${place}` : `Was on ${place} of ${comment.path}, which this diff no longer shows`}
          </p>
          <IconButton small icon={Trash2} label="Delete the comment" onClick={() => comments.remove(id)} />
        </div>
        {!range && (
          <pre className="mx-2.5 my-1 line-clamp-6 border-l-2 pl-2 font-mono text-xs whitespace-pre-wrap text-muted wrap-anywhere">
            {comment.quote.join("\n")}
          </pre>
        )}
        <textarea
          ref={field}
          aria-label="Comment"
          placeholder={`Comment, or ${isTouchScreen() ? "tap" : "shift-click"} another line for a range`}
          className="block field-sizing-content min-h-9 w-full resize-none px-2.5 pt-0.5 pb-2 outline-none"
          value={text}
          onChange={({ target }) => comments.write(id, target.value)}
          onFocus={() => comments.activate(id)}
          onKeyDown={leave}
        />
      </div>
    </div>
  );
}
