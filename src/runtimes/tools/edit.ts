import { writeFile } from "node:fs/promises";
import { z } from "zod";
import { plural } from "../../chat/amounts.ts";
import { locate } from "./place.ts";
import { encodeText, readTextFile, withEndingsOf } from "./text-file.ts";
import { defineTool } from "./tool.ts";

const Input = z.object({
  file_path: z.string().min(1).describe("Absolute, or relative to the working folder."),
  old_string: z.string().min(1).describe("The exact text to replace, with its indentation and without line numbers."),
  new_string: z.string(),
  replace_all: z.boolean().optional().describe("Replace every occurrence. Otherwise there must be exactly one."),
});

export const edit = defineTool({
  name: "Edit",
  description: "Replaces text in a file. The file keeps its encoding and line endings.",
  input: Input,
  async prepare(input, { folder }) {
    const place = await locate(folder, input.file_path);
    return { access: { kind: "edit", place }, run: () => replace(place.path, input) };
  },
});

async function replace(path: string, { old_string, new_string, replace_all }: z.infer<typeof Input>): Promise<string> {
  if (old_string === new_string) throw new Error("old_string and new_string are the same.");
  const file = await readTextFile(path);
  const kept = splitAround(file.text, old_string);
  const found = kept.length - 1;
  if (found === 0) throw new Error(`old_string is not in ${path}. Read the file, and copy the text exactly.`);
  if (found > 1 && !replace_all) {
    throw new Error(`old_string occurs ${found} times in ${path}. Add the lines around it, or set replace_all.`);
  }
  await writeFile(path, encodeText({ ...file, text: kept.join(withEndingsOf(file.text, new_string)) }));
  return `Replaced ${plural(found, "occurrence")} in ${path}.`;
}

/** Like `split`, but either line ending matches the other, and the pieces keep the ones they had. */
function splitAround(text: string, wanted: string): string[] {
  const plain = (value: string): string => value.replaceAll("\r\n", "\n");
  const separator = plain(wanted);
  let at = 0;
  const advance = (chars: number): number => {
    for (let passed = 0; passed < chars; passed++) at += text.startsWith("\r\n", at) ? 2 : 1;
    return at;
  };
  return plain(text)
    .split(separator)
    .map((piece, index) => text.slice(advance(index === 0 ? 0 : separator.length), advance(piece.length)));
}
