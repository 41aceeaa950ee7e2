import type { ChangeObject } from "diff";
// The package's index would bring all its other kinds of diff into the first load.
import { diffArrays } from "diff/lib/diff/array.js";
import { FilePen, FilePlus, FileText } from "lucide-react";
import type { ReactNode } from "react";
import { limits } from "../../src/chat/limits.ts";
import { plural } from "../../src/wording/amounts.ts";
import { codexExitOf, patchOf, pathsOf } from "../../src/wording/tool-calls.ts";
import { fieldOf, textField } from "../../src/wording/tool-input.ts";
import { useHighlighted } from "../markdown/highlight.tsx";
import { type Line, Lines, TextLines } from "./lines.tsx";
import { relativeTo, type ToolUse, type ToolView } from "./view.ts";

export function readView({ input, output, folder }: ToolUse): ToolView {
  const path = textField(input, "file_path");
  const numbered = [...(output ?? "").matchAll(/^ *(\d+)[\t→](.*)$/gm)];
  const code = numbered.map((match) => match[2]).join("\n");
  const hasCode = numbered.length > 0;
  return {
    icon: FileText,
    verb: "Read",
    subject: relativeTo(folder, path),
    outcome: hasCode && plural(numbered.length, "line"),
    body: hasCode ? (
      <Source path={path} code={code} first={Number(numbered[0]?.[1])} />
    ) : (
      <TextLines text={output ?? ""} />
    ),
  };
}

/** Claude drafts a plan in a file of its own. Its path would tell the user nothing. */
function asPlanDraft(folder: string, path: string, isProposed?: boolean): Partial<ToolView> {
  const isPlan = !isProposed && relativeTo(folder, path) === path && /claude[^/]*\/plans\/[^/]+\.md$/.test(path);
  return isPlan ? { subject: "a draft of the plan" } : {};
}

export function writeView({ input, folder, isProposed }: ToolUse): ToolView {
  const path = textField(input, "file_path");
  const code = textField(input, "content").replace(/\n$/, "");
  return {
    icon: FilePlus,
    verb: "Write",
    subject: relativeTo(folder, path),
    outcome: plural(linesOf(code).length, "line"),
    body: <Source path={path} code={code} first={1} whole={isProposed} />,
    ...asPlanDraft(folder, path, isProposed),
  };
}

export function editView({ input, folder, isProposed }: ToolUse): ToolView {
  const path = textField(input, "file_path");
  const [before, after] = [textField(input, "old_string"), textField(input, "new_string")];
  const changes = compare(linesOf(before), linesOf(after));
  const count = (side: "added" | "removed"): number =>
    changes.reduce((sum, part) => sum + (part[side] ? part.count : 0), 0);
  return {
    icon: FilePen,
    verb: "Edit",
    subject: relativeTo(folder, path),
    outcome: (
      <>
        {fieldOf(input, "replace_all") === true && "every match "}
        <span className="text-good">+{count("added")}</span> <span className="text-bad">−{count("removed")}</span>
      </>
    ),
    body: <Diff path={path} before={before} after={after} changes={changes} whole={isProposed} />,
    ...asPlanDraft(folder, path, isProposed),
  };
}

export function patchView(use: ToolUse): ToolView {
  const tints: Record<string, string> = { "+": "bg-good/10", "-": "bg-bad/10", "*": "text-muted" };
  const lines = linesOf(patchOf(use)).map((content) => ({ content, className: tints[content[0] ?? ""] }));
  return {
    icon: FilePen,
    verb: "Edit",
    subject: pathsOf(use)
      .map((path) => relativeTo(use.folder, path))
      .join(", "),
    outcome: codexExitOf(use.output ?? "") ? <span className="text-bad">failed</span> : undefined,
    body: (
      <>
        <Lines whole={use.isProposed} lines={lines} />
        <TextLines text={use.output ?? ""} />
      </>
    ),
  };
}

type Change = Omit<ChangeObject<string[]>, "value">;

/** Texts that differ too much to compare quickly are shown as one replaced by the other. */
export function compare(before: string[], after: string[]): Change[] {
  return (
    diffArrays(before, after, { maxEditLength: limits.diffEdits }) ?? [
      { removed: true, added: false, count: before.length },
      { removed: false, added: true, count: after.length },
    ]
  );
}

export function linesOf(text: string): string[] {
  return text === "" ? [] : text.split(/\r?\n/);
}

/** A file with no extension, such as Makefile, is identified by its whole name. */
function languageOf(path: string): string | undefined {
  return path.split(/[./]/).at(-1);
}

function Source({
  path,
  code,
  first,
  whole,
}: {
  path: string;
  code: string;
  first: number;
  whole?: boolean;
}): ReactNode {
  const lines = useHighlighted(code, languageOf(path));
  return <Lines whole={whole} lines={lines.map((content, index) => ({ content, gutter: String(first + index) }))} />;
}

interface DiffProps {
  path: string;
  before: string;
  after: string;
  changes: Change[];
  whole?: boolean;
}

function Diff({ path, before, after, changes, whole }: DiffProps): ReactNode {
  const oldLines = [...useHighlighted(before, languageOf(path))];
  const newLines = [...useHighlighted(after, languageOf(path))];
  const lines = changes.flatMap(({ added, removed, count }): Line[] => {
    const old = added ? [] : oldLines.splice(0, count);
    if (removed) return old.map((content) => ({ content, gutter: "−", className: "bg-bad/10" }));
    return newLines
      .splice(0, count)
      .map((content) => (added ? { content, gutter: "+", className: "bg-good/10" } : { content }));
  });
  return <Lines whole={whole} lines={lines} />;
}
