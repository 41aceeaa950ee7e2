import type { ReactNode } from "react";
import { ScrollBox } from "../ui/scroll-box.tsx";

/** A reversed column starts at the end of the text, and stays there as it grows. */
export function CommandOutput({ text }: { text: string }): ReactNode {
  return (
    <ScrollBox className="flex max-h-[min(10rem,20dvh)] flex-col-reverse overflow-y-auto">
      <pre className="font-mono text-xs whitespace-pre-wrap text-muted wrap-anywhere">{text}</pre>
    </ScrollBox>
  );
}
