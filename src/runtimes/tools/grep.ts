import picomatch from "picomatch";
import { z } from "zod";
import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { isGuarded, locate, type ResolvedPath } from "./resolved-path.ts";
import { encodingInput, linesOf, readStart, textOf } from "./text-file.ts";
import { withinTimeLimit } from "./time-limit.ts";
import { defineTool, type ToolContext, takeLines } from "./tool.ts";
import { filesUnder } from "./walk.ts";

const count = z.number().min(0).optional();

const Input = z.object({
  pattern: z.string().min(1).describe("A JavaScript regular expression, matched against each line."),
  path: z.string().optional().describe("A file or a folder. By default the working folder."),
  glob: z.string().optional().describe("Search only files that match, such as `*.ts`."),
  output_mode: z.enum(["files_with_matches", "content", "count"]).optional().describe("By default the first."),
  "-i": z.boolean().optional().describe("Ignore case."),
  "-A": count.describe("Lines to show after each match."),
  "-B": count.describe("Lines to show before each match."),
  "-C": count.describe("Lines to show on both sides."),
  head_limit: count.describe("The most lines of output."),
  encoding: encodingInput,
});
type Input = z.infer<typeof Input>;

export const grep = defineTool({
  name: "Grep",
  description: "Searches the contents of text files, leaving out what git ignores.",
  input: Input,
  async prepare(input, context) {
    const target = await locate(context.folder, input.path ?? ".");
    const pattern = new RegExp(input.pattern, input["-i"] ? "i" : "");

    async function run(): Promise<string> {
      const { taken, more } = await takeLines(search(target, pattern, input, context), input.head_limit || undefined);
      return [...taken, ...(more ? ["[There are more. Narrow the search.]"] : [])].join("\n") || "Nothing matches.";
    }
    return { access: { kind: "read", target }, run };
  },
});

async function* search(
  target: ResolvedPath,
  pattern: RegExp,
  input: Input,
  { signal, guards }: ToolContext,
): AsyncGenerator<string> {
  const glob = input.glob || "**";
  const wanted = picomatch(glob, { dot: true, basename: !glob.includes("/") });
  const isSearched = (file: string): boolean => wanted(file) && !isGuarded(target, file, guards.read);
  for await (const path of target.isFolder ? filesUnder(target, isSearched, signal) : [target.path]) {
    signal.throwIfAborted();
    // One unreadable file does not spoil the search of a folder.
    const start = await (target.isFolder ? readStart(path).catch(() => undefined) : readStart(path));
    const text = start && textOf(start.bytes, input.encoding);
    if (!start || !text) continue;
    const lines = linesOf(text);
    const hits = withinTimeLimit(() => lines.map((line) => pattern.test(line)));
    if (hits.includes(true)) yield* report(path, lines, hits, input);
    if (!start.whole) yield `[${path} is too large to search past line ${lines.length}.]`;
  }
}

function* report(path: string, lines: string[], hits: boolean[], input: Input): Generator<string> {
  if (input.output_mode !== "content") {
    yield input.output_mode === "count" ? `${path}:${hits.filter(Boolean).length}` : path;
    return;
  }
  const before = Math.floor(input["-B"] ?? input["-C"] ?? 0);
  const after = Math.floor(input["-A"] ?? input["-C"] ?? 0);
  let next = 0;
  for (let hit = hits.indexOf(true); hit !== -1; hit = hits.indexOf(true, hit + 1)) {
    for (next = Math.max(next, hit - before); next <= hit + after && next < lines.length; next++) {
      const mark = hits[next] ? ":" : "-";
      yield `${path}${mark}${next + 1}${mark}${shorten(lines[next] ?? "", limits.toolLineChars)}`;
    }
  }
}
