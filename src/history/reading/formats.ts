import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { Format } from "./format.ts";
import { gemini } from "./gemini.ts";
import { opencode } from "./opencode.ts";
import { pi } from "./pi.ts";

/** A file belongs to the first that lists it. Claude Code's records have the fewest marks, so it comes last. */
export const formats: readonly Format[] = [codex, gemini, opencode, pi, claudeCode];

/** Raise this when a reader is corrected. The next import then rebuilds each chat, though its file is unchanged. */
export const readerVersion = 1;
