import { Problem } from "../../chat/problem.ts";
import type { SearchProgram } from "../../chat/search.ts";
import { formats } from "../reading/formats.ts";

/** The programs that a chat can come from. */
export const programs: readonly SearchProgram[] = [
  { id: "throughline", name: "Throughline" },
  ...formats
    .map(({ runtime, name }) => ({ id: runtime.slice("import:".length), name }))
    .sort((a, b) => a.name.localeCompare(b.name, "en")),
];

/** Takes a program's id, its name, or the first word of that. */
export function programIdOf(typed: string): string {
  const sought = typed.trim().toLowerCase();
  const found = programs.find(({ id, name }) => id === sought || `${name.toLowerCase()} `.startsWith(`${sought} `));
  if (found) return found.id;
  const remedy = `Choose one of ${programs.map(({ id }) => id).join(", ")}.`;
  throw new Problem("invalid", `No chat comes from a program called "${typed}".`, remedy);
}
