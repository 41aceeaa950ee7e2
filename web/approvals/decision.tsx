import type { ReactNode } from "react";
import type { ApprovalAnswer } from "../../src/chat/approval.ts";
import { Button } from "../ui/button.tsx";
import { useUnsaved } from "../ui/unsaved.ts";

interface DecisionProps {
  /** Unsaved input is stored under this name. */
  name: string;
  allowLabel: string;
  denyLabel: string;
  offersAlways?: boolean;
  answer: (answer: ApprovalAnswer) => void;
}

/** The note is sent with whichever button is pressed. No key press in the note answers the request. */
export function Decision({ name, allowLabel, denyLabel, offersAlways, answer }: DecisionProps): ReactNode {
  const [note, setNote] = useUnsaved(name, "");

  function decide(decision: ApprovalAnswer["decision"]): void {
    answer({ decision, reason: note.trim() || undefined });
  }

  return (
    <div className="flex flex-wrap items-start gap-2">
      <Button look="primary" onClick={() => decide("allow")}>
        {allowLabel}
      </Button>
      {offersAlways && <Button onClick={() => decide("always")}>Always allow</Button>}
      <Button onClick={() => decide("deny")}>{denyLabel}</Button>
      <textarea
        aria-label="Note for the agent"
        placeholder="Note for the agent, either way"
        rows={1}
        className="field h-auto max-h-40 flex-1 basis-56 resize-none field-sizing-content"
        value={note}
        onChange={(event) => setNote(event.target.value)}
      />
    </div>
  );
}
