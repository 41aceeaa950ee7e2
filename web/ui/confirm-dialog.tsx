import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { Dialog } from "./dialog.tsx";
import { Form, SubmitButton } from "./form.tsx";

interface ConfirmDialogProps {
  title: string;
  /** The words on the button that goes ahead. */
  action: string;
  run: () => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** A form that closes once its action has worked, and shows why if it has not. */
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
