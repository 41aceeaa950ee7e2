import type { Project } from "../../src/chat/project.ts";
import { nameAmongNamesakes } from "../../src/wording/distinct-names.ts";

/** A project's name for a list, where others may have been given the same one. */
export function nameOf({ name, path }: Project, all: readonly Project[]): string {
  const namesakes = all.filter((other) => other.name === name).map((other) => other.path);
  return nameAmongNamesakes(name, path, namesakes);
}
