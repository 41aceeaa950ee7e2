import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { pathInside } from "../../src/base/paths.ts";

export interface ToolUse {
  name: string;
  input: unknown;
  /** The output is null until there is a result. */
  output: string | null;
  isError: boolean;
  /** Paths are shown relative to this folder. */
  folder: string;
  /** The user is being asked to allow a proposed call, so none of its input may be cut. */
  isProposed?: boolean;
}

export interface ToolView {
  icon: LucideIcon;
  verb: string;
  subject: string;
  /** The outcome, such as an exit status or a count, ends the line. */
  outcome?: ReactNode;
  body?: ReactNode;
  /** This is set when the body and the outcome already show a failure. */
  showsErrors?: boolean;
}

export function relativeTo(folder: string, path: string): string {
  return (folder && pathInside(path, folder)) || path;
}
