import { useMutation } from "@tanstack/react-query";
import type { KeyboardEvent, ReactNode } from "react";
import { Button } from "../ui/button.tsx";
import { isSubmitKey } from "../ui/keys.ts";
import { useUnsaved } from "../ui/unsaved.ts";

interface PromptEditorProps {
  /** Unsaved text is stored under this name. */
  name: string;
  text: string;
  saveLabel: string;
  /** The editor stays open if this gives false. */
  save: (text: string) => Promise<unknown>;
  onClose: () => void;
}

export function PromptEditor({ name, text: original, saveLabel, save, onClose }: PromptEditorProps): ReactNode {
  const [text, setText, forget] = useUnsaved(name, original);
  function finish(): void {
    onClose();
    forget();
  }
  const saving = useMutation({ mutationFn: save, onSuccess: (isDone) => isDone !== false && finish() });
  const canSave = text.trim() !== "" && !saving.isPending;

  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Escape" && !isSubmitKey(event)) return;
    event.preventDefault();
    if (event.key === "Escape") onClose();
    else if (canSave) saving.mutate(text);
  }

  return (
    <div className="space-y-2">
      <textarea
        ref={focusAtEnd}
        aria-label="Edited message"
        className="field block max-h-[40dvh] min-h-20 resize-none rounded-xl px-3.5 py-2 text-base field-sizing-content"
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={onKeyDown}
      />
      <div className="flex justify-end gap-2">
        <Button onClick={finish}>Cancel</Button>
        <Button look="primary" disabled={!canSave} onClick={() => saving.mutate(text)}>
          {saveLabel}
        </Button>
      </div>
    </div>
  );
}

function focusAtEnd(box: HTMLTextAreaElement | null): void {
  box?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
}
