import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { pathInside } from "../../src/base/paths.ts";

/** A call, and what has come of it so far. */
export interface ToolUse {
  name: string;
  input: unknown;
  /** The result's text. Null until there is a result. */
  output: string | null;
  isError: boolean;
  /** The project's folder, which paths are shown relative to. */
  folder: string;
  /** The user is being asked to allow it, so nothing of the input may be cut. */
  isProposed?: boolean;
}

/** How one call is shown: a line, and a card under it. */
export interface ToolView {
  icon: LucideIcon;
  verb: string;
  subject: string;
  /** At the end of the line, such as an exit status or a count. */
  outcome?: ReactNode;
  body?: ReactNode;
  startsOpen?: boolean;
  /** The body and the outcome already tell of a failure. */
  showsErrors?: boolean;
  /** Where it has steps, they are shown in its place. */
  isOnlyWrapper?: boolean;
}

export function relativeTo(folder: string, path: string): string {
  return (folder && pathInside(path, folder)) || path;
}
