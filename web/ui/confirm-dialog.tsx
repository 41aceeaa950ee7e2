import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { Dialog } from "./dialog.tsx";
import { Form, SubmitButton } from "./form.tsx";

interface ConfirmDialogProps {
  title: string;
  /** This labels the confirming button. */
  action: string;
  run: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** The dialog closes only if its action succeeds, so that it can show an error. */
export function ConfirmDialog({ title, action, run, onClose, children }: ConfirmDialogProps): ReactNode {
  return (
    <Dialog title={title} onClose={onClose}>
      <Form className="space-y-3 wrap-anywhere" submit={() => run().then(onClose)}>
        {children}
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <SubmitButton look="primary">{action}</SubmitButton>
        </div>
      </Form>
    </Dialog>
  );
}
