import { basename } from "node:path";
import { imageMeta } from "image-meta";
import { z } from "zod";
import { sha256 } from "../../base/digest.ts";
import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { locate } from "./resolved-path.ts";
import { adviceOnBadBytes, encodingInput, type FileStart, linesOf, readStart, textOf } from "./text-file.ts";
import { defineTool, type ToolOutput, takeLines } from "./tool.ts";

export const read = defineTool({
  name: "Read",
  description:
    "Reads a text file, an image or a PDF. Each line starts with its number and a tab, which are not in the file.",
  input: z.object({
    file_path: z.string().min(1).describe("Absolute, or relative to the working folder."),
    offset: z.number().min(0).optional().describe("The number of the first line to read."),
    limit: z.number().min(1).optional().describe("How many lines to read."),
    encoding: encodingInput,
  }),
  async prepare({ file_path, offset = 1, limit, encoding }, { folder }) {
    const target = await locate(folder, file_path);
    return {
      access: { kind: "read", target },
      run: () => show(target.path, Math.max(1, Math.floor(offset)), limit, encoding),
    };
  },
});

async function show(path: string, first: number, limit?: number, encoding?: string): Promise<ToolOutput> {
  const start = await readStart(path);
  const { bytes } = start;
  const isPdf = bytes.toString("latin1", 0, 5) === "%PDF-";
  const mediaType = isPdf ? "application/pdf" : textOf(bytes, encoding) === undefined && imageTypeOf(bytes);
  if (mediaType) {
    if (bytes.length > limits.toolMediaBytes) throw new Error(`${path} is too large to show. Make a smaller copy.`);
    return { file: { type: "file", hash: sha256(bytes), mediaType, name: basename(path) }, bytes };
  }
  return showLines(path, start, first, limit, encoding);
}

/** Gives as many numbered lines as a result holds, and how to read on. */
export async function showLines(
  path: string,
  { bytes, whole }: FileStart,
  first: number,
  limit?: number,
  encoding?: string,
): Promise<string> {
  const text = textOf(bytes, encoding);
  if (text === undefined) throw new Error(`${path} is a binary file.`);

  const lines = linesOf(text);
  const { taken, more } = await takeLines(numbered(lines, first), limit);
  const next = first + taken.length;
  const isDoubtful = encoding === undefined && taken.some((line) => line.includes("\ufffd"));
  const advice = isDoubtful && adviceOnBadBytes(path, bytes);
  if (advice) taken.push(`[${advice}]`);
  if (more) return `${taken.join("\n")}\n[The file goes on. Read on with offset ${next}.]`;
  if (!whole) return `${taken.join("\n")}\n[The file is too large to read past line ${lines.length}. Use Bash.]`;
  if (taken.length > 0) return taken.join("\n");
  return lines.length === 0 ? "[The file is empty.]" : `[The file ends at line ${lines.length}.]`;
}

function* numbered(lines: string[], first: number): Generator<string> {
  for (let number = first; number <= lines.length; number++) {
    yield `${number}\t${shorten(lines[number - 1] ?? "", limits.toolLineChars)}`;
  }
}

const imageTypes: Record<string, string> = {
  png: "image/png",
  jpg: "image/jpeg",
  gif: "image/gif",
  webp: "image/webp",
};

/** The type comes from the bytes and never the name, since an API refuses an image of the wrong type. */
function imageTypeOf(bytes: Buffer): string | undefined {
  let meta: ReturnType<typeof imageMeta>;
  try {
    // Other formats are of no use here, so their parsers are never run on what may be anyone's file.
    if (!/^(89504e47|ffd8ff|47494638|52494646)/.test(bytes.toString("hex", 0, 4))) return undefined;
    meta = imageMeta(bytes);
  } catch {
    return undefined;
  }
  const side = Math.max(meta.width ?? 0, meta.height ?? 0);
  if (side > limits.toolImagePixels) throw new Error(`The image is ${side} pixels long, which is too large to show.`);
  return side > 0 ? imageTypes[meta.type ?? ""] : undefined;
}
