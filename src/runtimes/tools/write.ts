import { lstat } from "node:fs/promises";
import { z } from "zod";
import { bomOf } from "../../text/decoding.ts";
import { splice } from "../../text/splicing.ts";
import { saveFile } from "./no-links.ts";
import { locate } from "./resolved-path.ts";
import { encodingInput, readStart, requireSavable, textOf } from "./text-file.ts";
import { defineTool } from "./tool.ts";

export const write = defineTool({
  name: "Write",
  description: "Creates a file and its folders, or replaces all of a file. To change part of one, use Edit.",
  input: z.object({
    file_path: z.string().min(1).describe("Absolute, or relative to the working folder."),
    content: z.string(),
    encoding: encodingInput,
  }),
  async prepare({ file_path, content, encoding }, { folder }) {
    const target = await locate(folder, file_path);
    return { access: { kind: "edit", target }, run: () => save(target.path, content, encoding) };
  },
});

async function save(path: string, content: string, encoding: string | undefined): Promise<string> {
  if (!(await lstat(path).catch(() => undefined))) {
    await saveFile(path, splice(Buffer.alloc(0), [content], encoding));
    return `Created ${path}.`;
  }
  const { bytes, whole } = await readStart(path);
  const old = textOf(bytes, encoding) === undefined ? Buffer.alloc(0) : bytes;
  if (whole) requireSavable(path, old, content, encoding);
  // The file keeps its own BOM, and a second one would be part of its text.
  const text = bomOf(old).length > 0 ? content.replace(/^\ufeff/, "") : content;
  await saveFile(path, splice(old, [text], encoding));
  return `Replaced ${path}.`;
}
