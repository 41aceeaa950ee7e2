import { clsx } from "clsx";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { Form, SubmitButton } from "./form.tsx";
import { showToast } from "./toasts.tsx";
import type { Edits } from "./unsaved.ts";

/** Each part is saved by one request. */
export interface SettingsPart extends Pick<Edits<object>, "isChanged" | "forget"> {
  save: () => Promise<unknown>;
}

interface SettingsFormProps {
  parts: SettingsPart[];
  saveLabel?: string;
  children: ReactNode;
}

/** A page has one Save button, which stays in view while anything is unsaved. */
export function SettingsForm({ parts, saveLabel = "Save", children }: SettingsFormProps): ReactNode {
  const changed = parts.filter(({ isChanged }) => isChanged);

  async function save(): Promise<void> {
    for (const part of changed) {
      await part.save();
      part.forget();
    }
    showToast({ text: "Saved." });
  }

  function discard(): void {
    for (const part of parts) part.forget();
  }

  return (
    <Form className="space-y-4 **:scroll-mb-20" submit={save}>
      {children}
      <div
        className={clsx("-mx-1 flex items-center gap-3 bg-canvas px-1 py-2", changed.length > 0 && "sticky bottom-0")}
      >
        <SubmitButton look="primary">{saveLabel}</SubmitButton>
        <UnsavedNote isChanged={changed.length > 0} discard={discard} />
      </div>
    </Form>
  );
}

/** Input survives a reload, so the user needs to be told that it is not saved yet. */
export function UnsavedNote({ isChanged, discard }: { isChanged: boolean; discard: () => void }): ReactNode {
  return (
    <div className={clsx("flex flex-1 items-center justify-between gap-3", !isChanged && "invisible")}>
      <p className="text-muted">Not saved yet.</p>
      <Button type="reset" look="quiet" onClick={discard}>
        Discard
      </Button>
    </div>
  );
}
