import { stat } from "node:fs/promises";
import { resolve } from "node:path";
import picomatch from "picomatch";
import { z } from "zod";
import { isGuarded, locate } from "./resolved-path.ts";
import { defineTool, takeLines } from "./tool.ts";
import { filesUnder } from "./walk.ts";

export const glob = defineTool({
  name: "Glob",
  description: "Lists the files whose path matches a pattern, leaving out what git ignores.",
  input: z.object({
    pattern: z.string().min(1).describe("Such as `src/**/*.{ts,tsx}`."),
    path: z.string().optional().describe("The folder to search. By default the working folder."),
  }),
  async prepare({ pattern, path = "." }, { folder, signal, guards }) {
    // The fixed start of the pattern may lead out of the folder, so it is checked as part of the path.
    const { base, glob: rest, negated } = picomatch.scan(pattern, { unescape: true });
    const target = await locate(folder, resolve(folder, path, negated ? "." : base));
    const matches = picomatch(negated ? pattern : rest || "**", { dot: true });
    const isListed = (file: string): boolean => matches(file) && !isGuarded(target, file, guards.read);

    async function run(): Promise<string> {
      if (!target.isFolder) {
        const isNamedFile = !rest && (await stat(target.path).catch(() => undefined));
        return isNamedFile ? target.path : `No file matches: there is no folder ${target.path}.`;
      }
      const { taken, more } = await takeLines(filesUnder(target, isListed, signal));
      return [...taken, ...(more ? ["[There are more. Narrow the pattern.]"] : [])].join("\n") || "No file matches.";
    }
    return { access: { kind: "read", target }, run };
  },
});
