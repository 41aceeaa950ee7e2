import { Braces } from "lucide-react";
import type { ReactNode } from "react";
import type { Prompt, Turn } from "../../src/chat/turn.ts";
import { type RelayedPrompt, readRelayedPrompt } from "../../src/wording/relayed-prompt.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { TextLines } from "../tools/lines.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Bubble } from "./bubble.tsx";

export function WaitingPrompt({
  turn,
  prompt,
  isTentative,
}: {
  turn: Turn;
  prompt: Prompt;
  isTentative: boolean;
}): ReactNode {
  const { text, files } = prompt;
  const relayed = turn.startedBy && readRelayedPrompt(turn.startedBy, text);
  return relayed ? <RelayedPromptCard {...relayed} /> : <Bubble text={text} files={files} isTentative={isTentative} />;
}

/** Text from another chat or a trigger gets a card, so that it cannot be mistaken for the user's. */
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
