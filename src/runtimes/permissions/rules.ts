import { posix } from "node:path";
import ignore from "ignore";
import { foldSpelling, pathInside } from "../../base/paths.ts";

/** A permission rule has Claude Code's syntax: `Tool`, or `Tool(pattern)`. */
export interface Rule {
  text: string;
  tool: string;
  /** The pattern is kept as written, with its backslashes. Null covers every call of the tool. */
  pattern: string | null;
  /** This is the same rule for a list that lies elsewhere, where a leading slash would mean another folder. */
  portable: string[];
  /** Reads the pattern as one of paths, and takes an absolute path. */
  coversPath(path: string): boolean;
}

/**
 * The patterns of one list start in these folders. A chat in a worktree has two working folders: its own and its
 * project's.
 */
export interface Anchors {
  homes: string[];
  folders: string[];
  /** A pattern that begins with one slash starts in these. */
  roots: string[];
}

/** A rule that restricts is read widely, and one that grants narrowly, so that a doubt never lets a call through. */
export type Purpose = "grant" | "restrict";

export function parseRules(texts: readonly string[], anchors: Anchors, purpose: Purpose): Rule[] {
  const parsed = texts.flatMap((text) => {
    const [, tool, pattern = "*"] = /^([\w*.-]+)(?:\((.*)\))?$/s.exec(text.trim()) ?? [];
    return tool ? { text: text.trim(), tool, pattern: pattern === "*" || pattern === "" ? null : pattern } : [];
  });
  return parsed.map((rule, index) => {
    let matcher: Rule["coversPath"] | undefined;
    const coversPath = (path: string): boolean => {
      if (rule.pattern === null) return true;
      // As in .gitignore, a later `!` line takes files out of an earlier one.
      const exceptions = (): string[] =>
        parsed
          .slice(index + 1)
          .flatMap(({ tool, pattern }) => (tool === rule.tool && pattern?.[0] === "!" ? pattern : []));
      matcher ??= pathMatcher(rule.pattern.replace(/\\([()\\])/g, "$1"), exceptions(), anchors, purpose);
      return matcher(path);
    };
    const isRooted = /^(Read|Edit)$/.test(rule.tool) && /^\/[^/]/.test(rule.pattern ?? "");
    const portable = isRooted ? anchors.roots.map((root) => `${rule.tool}(/${root}${rule.pattern})`) : [rule.text];
    return { ...rule, portable, coversPath };
  });
}

/** Makes the rule that covers this text and no other. */
export function exactRule(tool: string, text: string): string {
  return `${tool}(${text.replace(/[()\\*]/g, "\\$&")})`;
}

/** `mcp__docs` names every tool of that server. */
export function namesTool({ tool }: Rule, name: string): boolean {
  return (tool.startsWith("mcp__") && name.startsWith(`${tool}__`)) || fitsPieces(tool.split("*"), name);
}

/** Tells whether a pattern has no wildcard, and spells out this text. */
export function spellsOut({ pattern }: Rule, text: string): boolean {
  const pieces = pattern === null ? [] : piecesOf(pattern);
  return pieces.length === 1 && pieces[0]?.trim() === text;
}

/** A `*` stands for any text. A final ` *` or `:*` that is the only one also stands for nothing. */
export function coversText({ pattern }: Rule, text: string): boolean {
  if (pattern === null) return true;
  const pieces = piecesOf(pattern.replace(/:\*$/, " *"));
  const [start = "", end] = pieces;
  return fitsPieces(pieces, text) || (pieces.length === 2 && end === "" && start === `${text} `);
}

/** Tells whether a word of a command's pattern has this name in it, and stands for this absolute path. */
export function namesFile({ pattern }: Rule, name: string, path: string): boolean {
  const words = pattern?.replace(/:\*$/, "").split(/\s+/) ?? [];
  return words.some(
    (word) => word.split("/").includes(name) && fitsPieces(piecesOf(word.replace(/^([.~]?\/)?/, "*/")), path),
  );
}

/** Gives the texts between a pattern's wildcards. */
function piecesOf(pattern: string): string[] {
  const pieces = [""];
  for (const [token, escaped] of pattern.matchAll(/\\([()\\*])|\*|[^\\*]+|\\/g)) {
    pieces.push(token === "*" ? "" : `${pieces.pop()}${escaped ?? token}`);
  }
  return pieces;
}

/** A regular expression would backtrack on a pattern with many wildcards. */
export function fitsPieces([first = "", ...rest]: string[], text: string): boolean {
  const last = rest.pop();
  if (last === undefined) return text === first;
  if (!text.startsWith(first)) return false;
  let at = first.length;
  for (const piece of rest) {
    const found = text.indexOf(piece, at);
    if (found === -1) return false;
    at = found + piece.length;
  }
  return text.length - last.length >= at && text.endsWith(last);
}

function pathMatcher(pattern: string, exceptions: string[], anchors: Anchors, purpose: Purpose): Rule["coversPath"] {
  if (pattern.startsWith("!")) return () => false;
  // A disk may ignore case and Unicode form, so `.ENV` can be `.env`.
  const spellings = [(text: string): string => text, ...(purpose === "restrict" ? [foldSpelling] : [])];
  const starts = startsOf(pattern, anchors, purpose).flatMap(({ folder, line }) => {
    const lines = [line, ...exceptions.map((exception) => exception.replace(/^!\.\//, "!"))];
    const options = { ignorecase: purpose === "restrict", allowRelativePaths: true };
    return spellings.map((spell) => ({ spell, folder: spell(folder), matcher: ignore(options).add(lines.map(spell)) }));
  });
  return (path) =>
    starts.some(({ spell, folder, matcher }) => {
      const inside = pathInside(spell(path), folder);
      if (inside === null) return false;
      // A rule for all that a folder holds also covers a search of that folder.
      const asFolder = purpose === "grant" && pattern.endsWith("/**") ? posix.join(inside, "any") : "";
      return [inside, asFolder].some((each) => each !== "" && matcher.ignores(each));
    });
}

/** Turns a pattern into lines of a .gitignore, each with the folder that such a file would lie in. */
function startsOf(pattern: string, anchors: Anchors, purpose: Purpose): { folder: string; line: string }[] {
  const from = (folders: string[], line: string) => folders.map((folder) => ({ folder, line }));
  if (pattern.startsWith("//")) return from(["/"], pattern.slice(1));
  if (pattern.startsWith("~/")) return from(anchors.homes, pattern.slice(1));
  // People often write one slash for an absolute path.
  if (pattern.startsWith("/")) return from(purpose === "grant" ? anchors.roots : [...anchors.roots, "/"], pattern);
  const [, dots = "", rest = ""] = /^((?:\.\.?\/)*)(.*)$/s.exec(pattern) ?? [];
  const folders = anchors.folders.map((folder) => posix.join(folder, dots));
  if (dots.includes("..") || (dots && purpose === "grant")) return from(folders, `/${rest}`);
  const isOneFolder = purpose === "restrict" && /^[^/]+\/\*\*$/.test(rest);
  return from(folders, isOneFolder ? `**/${rest}` : rest.replace(/^#/, "\\#"));
}
