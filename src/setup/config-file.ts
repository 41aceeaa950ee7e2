import { join } from "node:path";
import { messageOf } from "../base/errors.ts";
import { Config } from "../chat/config.ts";
import { describeIssues, Problem } from "../chat/problem.ts";
import { readText } from "./data-folder.ts";

/** A missing or empty config.json means every default. */
export function readConfig(dataFolder: string): Config {
  const path = join(dataFolder, "config.json");
  const result = Config.safeParse(parseJson(path, readText(path) || "{}"));
  if (result.success) return result.data;
  const remedy = "Correct that key or remove it. docs/configuration.md lists them all.";
  throw new Problem("invalid", `${path} is not valid. ${describeIssues(result.error)}`, remedy);
}

function parseJson(path: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's message may quote the file, which may hold a key that was pasted by mistake.
    const position = messageOf(error).match(/position (\d+)/)?.[1];
    const where = position ? ` at line ${text.slice(0, Number(position)).split("\n").length}` : "";
    const remedy =
      "Look for a missing bracket, a comma too many, a comment, or quotes that are not straight and double.";
    throw new Problem("invalid", `${path} is not valid JSON${where}.`, remedy);
  }
}
