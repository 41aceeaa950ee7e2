import type { Project } from "../../src/chat/project.ts";
import { nameAmongNamesakes } from "../../src/wording/distinct-names.ts";

/** Projects can share a name, so a list has to tell them apart. */
export function nameOf({ name, path }: Project, all: readonly Project[]): string {
  const namesakes = all.filter((other) => other.name === name).map((other) => other.path);
  return nameAmongNamesakes(name, path, namesakes);
}
