import { Braces } from "lucide-react";
import type { ReactNode } from "react";
import type { RelayedPrompt } from "../../src/chat/relayed-prompt.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { TextLines } from "../tools/lines.tsx";
import { Disclosure } from "../ui/disclosure.tsx";

/** What another chat or a trigger said, which must not pass for the user's own words. */
export function RelayedPromptCard({ heading, text, data }: RelayedPrompt): ReactNode {
  return (
    <section aria-label={heading} className="card mt-4 mb-2 space-y-1 bg-panel px-3.5 py-2">
      <p className="text-xs font-medium text-muted">{heading}</p>
      <Markdown text={text} />
      {data && (
        <Disclosure icon={Braces} summary="The data that it brought">
          <div className="card overflow-hidden">
            <TextLines text={data} />
          </div>
        </Disclosure>
      )}
    </section>
  );
}
