import { existsSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { expandHome } from "../../base/home.ts";
import { isInside } from "../../base/paths.ts";
import { shorten } from "../../base/text.ts";
import { limits } from "../../chat/limits.ts";
import { stringsIn } from "../../text/claude-files.ts";
import { guardsOf } from "../permissions/policy.ts";
import { readRestrictions } from "../permissions/settings-files.ts";
import type { SetupScope } from "../runtime.ts";
import { markdownFilesAt, realPathOf } from "./files.ts";
import { readMarkdown } from "./markdown.ts";
import { mergedList, readSettings, setupFoldersOf } from "./settings.ts";

export interface Instructions {
  file: string;
  /** This is the file's path from the working folder, or from the home folder. */
  name: string;
  isUsers: boolean;
  text: string;
  /** The text holds only for files that match one of these patterns, if there are any. */
  paths: string[];
  /** This says why the file could not be read. */
  error?: string;
}

const loginFiles = /\/(\.credentials\.json|\.claude\.json|auth\.json)$/;

/** Matches code, a comment that starts a line, or an import. Code is matched so that nothing in it counts. */
const markup = /^ *(```|~~~)[\s\S]*?^ *\1|`[^`\n]*`|^(<!--[\s\S]*?-->)\n?|(?<=^|\s)@((?:\\ |[^\s\\])+)/gm;

/** Reads the user's instruction files and then the folder's, each followed by what it imports. */
export function readInstructions(scope: SetupScope, readsAgentsFiles = true): Instructions[] {
  const { folder, userSetup, ruleSources } = scope;
  const excluded = mergedList(readSettings(scope), "claudeMdExcludes").filter(Boolean);
  const found: Instructions[] = [];
  const entered = new Set<string>();

  /** A file of a repository has a `root`, and may not send a file from elsewhere to the provider. */
  function add(file: string, root: string | null, hops = 0): void {
    if (!existsSync(file)) return;
    const real = realPathOf(file);
    if (entered.has(real) || loginFiles.test(real) || (root && !isInside(real, realPathOf(root)))) return;
    if (excluded.length > 0 && picomatch.isMatch(file, excluded, { dot: true })) return;
    const { value, error } = readMarkdown(file);
    if (!value && !error) return;
    if ((hops > 0 || basename(real) !== basename(file)) && isGuarded(scope, [file, real])) return;
    entered.add(real);
    const imports: string[] = [];
    const whole = (value?.body ?? "").replace(markup, (match, _fence, comment?: string, path?: string) => {
      if (path) imports.push(path.replace(/#.*/, "").replaceAll("\\ ", " "));
      return comment ? "" : match;
    });
    const text = shorten(whole.trim(), limits.instructionsChars);
    const name = root ? relative(folder, file) : file.replace(`${ruleSources.home}/`, "~/");
    // One file is often a copy of another.
    if (error || (text && !found.some((other) => other.text === text)))
      found.push({ file, name, isUsers: !root, text, paths: stringsIn(value?.fields.paths), error });
    if (hops >= limits.importHops || found.length >= limits.instructionFiles) return;
    // A sentence may end right after the path.
    for (const path of new Set(imports.flatMap((each) => [each, each.replace(/[.,;:)]+$/, "")])))
      add(resolve(dirname(file), expandHome(path, ruleSources.home)), root, hops + 1);
  }

  if (userSetup) {
    const { claudeFolder, codexFolder } = userSetup;
    for (const file of [join(claudeFolder, "CLAUDE.md"), ...markdownFilesAt(join(claudeFolder, "rules"))])
      add(file, null);
    const override = join(codexFolder, "AGENTS.override.md");
    if (readsAgentsFiles) add(readMarkdown(override).value?.body ? override : join(codexFolder, "AGENTS.md"), null);
  }
  const folders = setupFoldersOf(scope).reverse();
  const usual = readsAgentsFiles ? ["CLAUDE.md", "AGENTS.md"] : ["CLAUDE.md"];
  for (const each of folders) {
    const files = [...usual, ".claude/CLAUDE.md", "CLAUDE.local.md"].map((name) => join(each, name));
    for (const file of [...files, ...markdownFilesAt(join(each, ".claude/rules"))]) add(file, folders[0] ?? folder);
  }
  // These two run nothing, so our own agent follows them also where the rest of the folder's set-up is left out.
  if (readsAgentsFiles) for (const name of usual) add(join(folder, name), folder);
  return found;
}

export function describeInstructions({ name, isUsers, text, paths }: Instructions): string {
  const where = paths.length > 0 ? ` for files that match ${paths.join(", ")}` : "";
  return `The ${isUsers ? "user" : "project"}'s ${name}, which you are to follow${where}:\n\n${text}`;
}

function isGuarded({ folder, ruleSources, denyRules }: SetupScope, paths: string[]): boolean {
  try {
    const { read } = guardsOf(readRestrictions({ bound: { folder }, ruleSources }, denyRules));
    return read !== undefined && paths.some(read);
  } catch {
    // Rules that cannot be read may cover any file.
    return true;
  }
}
