import { useMutation } from "@tanstack/react-query";
import { UnfoldVertical } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Problem } from "../../src/chat/problem.ts";
import { api, unwrap } from "../api/client.ts";
import type { Place } from "../files/place.ts";
import { useHighlighted } from "../markdown/highlight.tsx";
import type { Row } from "./rows.ts";

const FIRST_LINES = 20;

interface HiddenLinesProps {
  place: Place;
  path: string;
  rows: Row[];
  /** The lines lie above the hunk with this number, or below the last one. */
  hunk: number;
}

/** The unchanged lines that a diff leaves out. They come from the file on disk, so it must still fit the diff. */
export function HiddenLines({ place: { projectId: id, chatId }, path, rows, hunk }: HiddenLinesProps): ReactNode {
  const from = (rows.findLast((row) => row.hunk < hunk && row.new)?.new ?? 0) + 1;
  const end = rows.find((row) => row.hunk >= hunk && row.new)?.new;
  const [shown, setShown] = useState({ first: from, lines: [] as string[], isAll: false });
  const showing = useMutation({
    async mutationFn() {
      const { text } = await unwrap(api.projects[":id"].preview.$get({ param: { id }, query: { chatId, path } }));
      const file = (text ?? "").replace(/\r?\n$/, "").split(/\r?\n/);
      if (rows.some((row) => row.new && file[row.new - 1]?.trim() !== row.text.trim()))
        throw new Problem("conflict", `${path} has changed since this diff, or is too long.`, "Open it in Files.");
      const hidden = file.slice(from - 1, end && end - 1);
      // A short gap opens whole, and a long one grows away from its hunk.
      const count = Math.min(hidden.length, shown.lines.length * 2 + FIRST_LINES);
      const start = end ? hidden.length - count : 0;
      setShown({ first: from + start, lines: hidden.slice(start, start + count), isAll: count === hidden.length });
    },
  });
  const code = useHighlighted(shown.lines.join("\n"), path.split(/[./]/).at(-1));
  // Git gives three lines after a change, so fewer mean that the file ends.
  if (end ? end <= from : rows.slice(-3).some(({ sign }) => sign !== " ")) return null;
  const more = !shown.isAll && (
    <button
      type="button"
      className="flex min-h-6 w-full items-center gap-2 bg-accent/5 px-3 font-sans text-muted hover:text-ink"
      onClick={() => showing.mutate()}
      // The diff's own keys would take Enter for a comment.
      onKeyDown={(event) => event.key === "Enter" && event.stopPropagation()}
    >
      <UnfoldVertical className="size-3.5" /> Show lines {end ? "above" : "below"}
    </button>
  );
  return (
    <div>
      {end && more}
      {shown.lines
        .map((_, index) => shown.first + index)
        .map((number) => (
          <div key={number} className="flex min-h-5 bg-panel">
            <span className="w-[calc(var(--digits)*2+1.5rem)] shrink-0 pr-5 text-right text-muted select-none @max-md:w-[calc(var(--digits)+1.5rem)]">
              {number}
            </span>
            <span className="min-w-0 pr-2 pl-1 whitespace-pre-wrap wrap-anywhere">{code[number - shown.first]}</span>
          </div>
        ))}
      {!end && more}
    </div>
  );
}
