import { mkdir, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { z } from "zod";
import { locate } from "./place.ts";
import { decodeText, encodeText, readStart, withEndingsOf } from "./text-file.ts";
import { defineTool } from "./tool.ts";

export const write = defineTool({
  name: "Write",
  description: "Creates a file and its folders, or replaces all of a file. To change part of one, use Edit.",
  input: z.object({
    file_path: z.string().min(1).describe("Absolute, or relative to the working folder."),
    content: z.string(),
  }),
  async prepare({ file_path, content }, { folder }) {
    const place = await locate(folder, file_path);
    return { access: { kind: "edit", place }, run: () => save(place.path, content) };
  },
});

async function save(path: string, content: string): Promise<string> {
  if (!(await stat(path).catch(() => undefined))) {
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, content);
    return `Created ${path}.`;
  }
  const { bytes, whole } = await readStart(path);
  const old = decodeText(bytes, whole);
  await writeFile(path, old ? encodeText({ ...old, text: withEndingsOf(old.text, content) }) : content);
  return `Replaced ${path}.`;
}
