import { useState } from "react";
import { useUnsaved } from "../ui/unsaved.ts";
import { anchorAt, type Comment, type DiffFile, place } from "./comments.ts";
import type { Range } from "./rows.ts";

/** `stretch` adds the rows to the comment in hand, and `tap` does so while that has no text. */
export type Gesture = "new" | "stretch" | "tap";

export interface Comments {
  all: Comment[];
  /** The comment in hand takes the focus wherever it appears. */
  activeId: string | undefined;
  activate(id: string | undefined): void;
  pick(file: DiffFile, range: Range, gesture: Gesture): void;
  write(id: string, text: string): void;
  remove(id: string): void;
  clear(): void;
}

/** Each key is stored as it is typed, so a comment needs no saving. */
export function useComments(chatId: string | undefined): Comments {
  const [all, store] = useUnsaved<Comment[]>(`review:${chatId}:comments`, []);
  const [activeId, activate] = useState<string>();
  function pick(file: DiffFile, range: Range, gesture: Gesture): void {
    const active = all.find(({ id, path }) => id === activeId && path === file.path);
    const isStretched = gesture === "stretch" || (gesture === "tap" && active?.text === "");
    const held = active && isStretched ? place(active, file).range : null;
    const whole: Range = held ? [Math.min(held[0], range[0]), Math.max(held[1], range[1])] : range;
    const id = crypto.getRandomValues(new Uint32Array(2)).join("-");
    const replaced = held ? active : undefined;
    const others = all.filter((comment) => comment !== replaced && comment.text.trim() !== "");
    store([...others, { ...anchorAt(file, whole), id, text: replaced?.text ?? "" }]);
    activate(id);
  }
  return {
    all,
    activeId,
    activate,
    pick,
    write: (id, text) => store(all.map((comment) => (comment.id === id ? { ...comment, text } : comment))),
    remove: (id) => store(all.filter((comment) => comment.id !== id)),
    clear: () => store([]),
  };
}
