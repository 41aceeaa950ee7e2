import { limits } from "../../chat/limits.ts";
import { Problem } from "../../chat/problem.ts";
import { readText } from "./json-lines.ts";

export async function readStart(path: string, bytes: number = limits.firstReadBytes): Promise<string> {
  for await (const piece of readText(path, bytes)) return piece;
  return "";
}

/** Reads a file that is one JSON value, which cannot be parsed in pieces. */
export async function readWholeText(path: string): Promise<string> {
  let text = "";
  for await (const piece of readText(path)) {
    text += piece;
    if (text.length > limits.lineChars)
      throw new Problem(
        "invalid",
        `It is one record of over ${limits.lineChars} characters.`,
        "Import a shorter chat.",
      );
  }
  return text;
}
