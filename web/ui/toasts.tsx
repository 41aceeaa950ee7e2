import { CircleAlert, X } from "lucide-react";
import type { ReactNode } from "react";
import { create } from "zustand";
import { limits } from "../../src/chat/limits.ts";
import { explain } from "../api/failure.ts";
import { Button, IconButton } from "./button.tsx";
import { Wording } from "./notice.tsx";

interface Toast {
  text: string;
  /** A toast with a remedy is an error, and stays until it is dismissed. */
  remedy?: string;
  /** A toast stays open if the user may need to copy from it, as with a path. */
  staysOpen?: boolean;
  undo?: () => void;
}

const useToasts = create<Toast[]>(() => []);

function dismiss(toast: Toast): void {
  useToasts.setState((all) => all.filter((each) => each !== toast), true);
}

export function showToast(toast: Toast): void {
  useToasts.setState((all) => [...all.filter(({ text }) => text !== toast.text), toast], true);
  if (toast.remedy === undefined && !toast.staysOpen) setTimeout(() => dismiss(toast), limits.toastMs);
}

export function showError(error: unknown): void {
  const { detail, remedy } = explain(error);
  showToast({ text: detail, remedy });
}

export function Toasts(): ReactNode {
  const toasts = useToasts();
  return (
    <div
      aria-live="polite"
      className="pointer-events-none fixed inset-x-2 top-14 z-50 flex flex-col items-center gap-2"
    >
      {toasts.map((toast) => (
        <div key={toast.text} className="floating pointer-events-auto flex max-w-md items-center gap-2 py-1 pr-1 pl-3">
          {toast.remedy !== undefined && <CircleAlert className="text-bad" />}
          <p className="min-w-0 py-1 wrap-anywhere">
            {toast.text} <span className="text-muted">{toast.remedy && <Wording text={toast.remedy} />}</span>
          </p>
          {toast.undo && (
            <Button
              onClick={() => {
                dismiss(toast);
                toast.undo?.();
              }}
            >
              Undo
            </Button>
          )}
          <IconButton icon={X} label="Dismiss" onClick={() => dismiss(toast)} />
        </div>
      ))}
    </div>
  );
}
