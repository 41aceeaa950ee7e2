import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Button } from "./button.tsx";
import { Dialog } from "./dialog.tsx";
import { ErrorNotice } from "./notice.tsx";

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
  const { mutate, isPending, error } = useMutation({ mutationFn: run, onSuccess: onClose, onError: undefined });
  return (
    <Dialog title={title} onClose={onClose}>
      <form
        className="space-y-3 wrap-anywhere"
        onSubmit={(event) => {
          event.preventDefault();
          mutate();
        }}
      >
        {children}
        {error && <ErrorNotice error={error} />}
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" look="primary" disabled={isPending}>
            {action}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}
