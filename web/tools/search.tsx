import { Search } from "lucide-react";
import { plural } from "../../src/wording/amounts.ts";
import { textField } from "../../src/wording/tool-input.ts";
import { type Line, Lines } from "./lines.tsx";
import { relativeTo, type ToolUse, type ToolView } from "./view.ts";

/** These lines are the tools' remarks, and not results. */
const REMARK = /^(Found \d+ |No (files|matches)|[([].*[)\]]$|--$)/;
const MATCH = /^(?:(.+?):)??(\d+):(.*)$/;

export function searchView({ name, input, output, folder }: ToolUse): ToolView {
  const found = (output ?? "")
    .split("\n")
    .filter((line) => line !== "" && !REMARK.test(line))
    .map((line) => relativeTo(folder, line));
  const showsText = textField(input, "output_mode") === "content";
  const matches = found.filter((line) => MATCH.test(line)).length || found.length;
  const place = textField(input, "glob") || relativeTo(folder, textField(input, "path"));
  return {
    icon: Search,
    verb: name === "Glob" ? "Find" : "Search",
    subject: textField(input, "pattern") + (place && place !== folder ? ` in ${place}` : ""),
    outcome: output !== null && (showsText ? plural(matches, "match", "matches") : plural(found.length, "file")),
    body: found.length > 0 && (
      <Lines lines={showsText ? groupedByFile(found) : found.map((content) => ({ content }))} />
    ),
  };
}

function groupedByFile(found: string[]): Line[] {
  let lastFile: string | undefined;
  return found.flatMap((line): Line[] => {
    const [, file, gutter, content] = MATCH.exec(line) ?? [];
    if (gutter === undefined) return [{ content: line, className: "text-muted" }];
    const heading = file === lastFile ? [] : [{ content: file, className: "font-semibold" }];
    lastFile = file;
    return [...heading, { content, gutter }];
  });
}
