import { clsx } from "clsx";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { Form, SubmitButton } from "./form.tsx";
import { showToast } from "./toasts.tsx";
import type { Edits } from "./unsaved.ts";

/** The settings that one request saves. */
export interface SettingsPart extends Pick<Edits<object>, "isChanged" | "forget"> {
  save: () => Promise<unknown>;
}

interface SettingsFormProps {
  parts: SettingsPart[];
  saveLabel?: string;
  children: ReactNode;
}

/** One Save for all the settings of a page. It stays in view, and says so, while anything is unsaved. */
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

/** Beside a form's button, it tells input that was only kept from what is saved. */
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
