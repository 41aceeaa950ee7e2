import { nameAmongNamesakes } from "../../src/chat/distinct-names.ts";
import type { Project } from "../../src/chat/project.ts";

/** A project's name for a list, where others may have been given the same one. */
export function nameOf({ name, path }: Project, all: readonly Project[]): string {
  const namesakes = all.filter((other) => other.name === name).map((other) => other.path);
  return nameAmongNamesakes(name, path, namesakes);
}
