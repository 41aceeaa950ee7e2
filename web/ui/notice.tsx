import { useQueryClient } from "@tanstack/react-query";
import { clsx } from "clsx";
import { CircleAlert, LoaderCircle, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import type { Status } from "../../src/chat/status.ts";
import { withRunnableCommands } from "../../src/wording/command-hints.ts";
import { withLocalTimes } from "../../src/wording/local-times.ts";
import { explain, isNotFound } from "../api/failure.ts";
import { Button } from "./button.tsx";
import { formatMoment } from "./format.ts";

interface NoticeProps {
  tone: "bad" | "warn";
  detail: string;
  remedy: string;
  /** The children are buttons that carry out the remedy. */
  children?: ReactNode;
}

export function Notice({ tone, detail, remedy, children }: NoticeProps): ReactNode {
  const isBad = tone === "bad";
  return (
    <div
      role={isBad ? "alert" : "note"}
      className={clsx(
        "flex flex-wrap items-center gap-x-2.5 gap-y-2 rounded-lg border px-3 py-2",
        isBad ? "border-bad/30 bg-bad/5" : "border-warn/30 bg-warn/5",
      )}
    >
      <CircleAlert className={clsx("mt-0.5 self-start", isBad ? "text-bad" : "text-warn")} />
      <p className="min-w-0 flex-1 basis-56 wrap-anywhere">
        {withLocalTimes(detail, formatMoment)}{" "}
        <span className="block text-muted">
          <Wording text={remedy} />
        </span>
      </p>
      {children}
    </div>
  );
}

/** The server words a remedy for a terminal too, with `commands` and --options, which a line must not break. */
export function Wording({ text }: { text: string }): ReactNode {
  const { cli = "throughline", demo = false } = useQueryClient().getQueryData<Status>(["status"]) ?? {};
  const runnable = withRunnableCommands(withLocalTimes(text, formatMoment), { cli, demo });
  return [...runnable.matchAll(/`([^`]+)`|(--[a-z][a-z-]*)|[^`-]+|./gs)].map(
    ({ 0: all, 1: command, 2: option, index }) =>
      (command ?? option) ? (
        <code key={index} className="inline-block font-mono text-xs wrap-anywhere">
          {command ?? option}
        </code>
      ) : (
        all
      ),
  );
}

export function ErrorNotice({ error, retry }: { error: unknown; retry?: () => unknown }): ReactNode {
  return (
    <Notice tone="bad" {...explain(error)}>
      {retry && !isNotFound(error) && <Button onClick={() => retry()}>Try again</Button>}
    </Notice>
  );
}

export function Empty({
  icon: Icon,
  title,
  children,
}: {
  icon: LucideIcon;
  title: string;
  children: ReactNode;
}): ReactNode {
  return (
    <div className="mx-auto flex max-w-md flex-col items-center gap-2 py-14 text-center text-muted">
      <Icon className="size-6" />
      <h2 className="text-lg font-semibold text-ink">{title}</h2>
      {children}
    </div>
  );
}

export function Spinner({ label }: { label: string }): ReactNode {
  return <LoaderCircle role="img" aria-label={label} className="size-3.5 text-accent motion-safe:animate-spin" />;
}
