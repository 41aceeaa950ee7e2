import { clsx } from "clsx";
import { type ReactNode, use, useState } from "react";
import { shorten } from "../../src/base/text.ts";
import { limits } from "../../src/chat/limits.ts";
import type { FileBlock } from "../../src/chat/message.ts";
import { IsSought } from "../search/sought-words.ts";
import { Attachments } from "./attachments.tsx";

interface BubbleProps {
  text: string;
  files: FileBlock[];
  /** The agent has not seen a tentative message yet. */
  isTentative?: boolean;
}

/** The user's text is shown exactly as typed. */
export function Bubble({ text, files, isTentative }: BubbleProps): ReactNode {
  const [isUnfolded, setUnfolded] = useState(use(IsSought));
  const preview = shorten(text, limits.previewChars);
  return (
    <div
      className={clsx(
        "ml-auto w-fit max-w-[88%] min-w-0 space-y-2 rounded-xl border px-3.5 py-2",
        isTentative ? "border-dashed border-edge" : "border-transparent bg-fill",
      )}
    >
      <Attachments files={files} />
      <p className="text-base whitespace-pre-wrap wrap-anywhere">
        <span className="sr-only select-none">You: </span>
        {isUnfolded ? text : preview}
      </p>
      {preview !== text && (
        <button type="button" aria-expanded={isUnfolded} className="link" onClick={() => setUnfolded(!isUnfolded)}>
          {isUnfolded ? "Show less" : "Show all"}
        </button>
      )}
    </div>
  );
}
