import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";

// The trust check, the permission policy and promotion all read Claude Code's files here, so that they cannot disagree.

/** Parses a settings file. After a syntax error, `content` holds whatever could still be read. */
export function parseSettings(text: string): { content: unknown; error?: string } {
  const errors: ParseError[] = [];
  const content: unknown = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (!first) return { content };
  const line = text.slice(0, first.offset).split("\n").length;
  return { content, error: `${printParseErrorCode(first.error)} in line ${line}` };
}

export type PermissionLists = Record<"deny" | "ask" | "allow" | "additionalDirectories", string[]>;

export function permissionsIn(settings: unknown): PermissionLists {
  const { deny, ask, allow, additionalDirectories } = Object(Object(settings).permissions);
  return {
    deny: stringsIn(deny),
    ask: stringsIn(ask),
    allow: stringsIn(allow),
    additionalDirectories: stringsIn(additionalDirectories),
  };
}

/** A single string counts as a list of one. */
export function stringsIn(value: unknown): string[] {
  return [value].flat().filter((item) => typeof item === "string");
}

/**
 * Finds every shell line that a skill or a slash command might run. The pattern is a lookahead so that matches can
 * overlap: otherwise a stray "!`" would swallow the start of a real line and hide it.
 */
export function shellLinesIn(markdown: string): string[] {
  const matches = markdown.matchAll(/(?=```!(.*?)(?:```|$)|(?<![\w`])!`([^`]+)`)/gs);
  return [...matches].map(([, block, line]) => block ?? line ?? "");
}
