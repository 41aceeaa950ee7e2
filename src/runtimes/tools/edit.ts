import { z } from "zod";
import { type Piece, splice } from "../../text/splicing.ts";
import { plural } from "../../wording/amounts.ts";
import { saveFile } from "./no-links.ts";
import { locate } from "./resolved-path.ts";
import { adviceOnBadBytes, encodingInput, readTextFile, requireSavable } from "./text-file.ts";
import { defineTool } from "./tool.ts";

const Input = z.object({
  file_path: z.string().min(1).describe("Absolute, or relative to the working folder."),
  old_string: z.string().min(1).describe("The exact text to replace, with its indentation and without line numbers."),
  new_string: z.string(),
  replace_all: z.boolean().optional().describe("Replace every occurrence. Otherwise there must be exactly one."),
  encoding: encodingInput,
});

export const edit = defineTool({
  name: "Edit",
  description: "Replaces text in a file. The file keeps its encoding and line endings.",
  input: Input,
  async prepare(input, { folder }) {
    const target = await locate(folder, input.file_path);
    return { access: { kind: "edit", target }, run: () => replace(target.path, input) };
  },
});

async function replace(path: string, input: z.infer<typeof Input>): Promise<string> {
  const { encoding } = input;
  const [wanted, given] = [input.old_string.replaceAll("\r\n", "\n"), input.new_string.replaceAll("\r\n", "\n")];
  if (wanted === given) throw new Error("old_string and new_string are the same.");
  const { bytes, text } = await readTextFile(path, encoding);
  const offsets: number[] = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) offsets.push(at);
  if (offsets.length === 0) {
    const advice =
      (encoding === undefined && adviceOnBadBytes(path, bytes)) || "Read the file, and copy the text exactly.";
    throw new Error(`old_string is not in ${path}. ${advice}`);
  }
  if (offsets.length > 1 && !input.replace_all) {
    throw new Error(
      `old_string occurs ${offsets.length} times in ${path}. Add the lines around it, or set replace_all.`,
    );
  }

  // The start and end that both strings share only locate the edit, so the file keeps its own bytes there.
  const [before, after] = [[...wanted], [...given]];
  const head = sharedStart(before, after);
  const tail = sharedStart(before.slice(head.length).reverse(), after.slice(head.length).reverse());
  const [headLength, tailLength] = [head.join("").length, tail.join("").length];
  const added = given.slice(headLength, given.length - tailLength);
  requireSavable(path, bytes, added, encoding);
  const pieces: Piece[] = [];
  let from = 0;
  for (const at of offsets) {
    pieces.push({ from, to: at + headLength }, added);
    from = at + wanted.length - tailLength;
  }
  await saveFile(path, splice(bytes, [...pieces, { from, to: text.length }], encoding));
  return `Replaced ${plural(offsets.length, "occurrence")} in ${path}.`;
}

function sharedStart(one: string[], other: string[]): string[] {
  const end = one.findIndex((character, index) => character !== other[index]);
  return end < 0 ? one : one.slice(0, end);
}
