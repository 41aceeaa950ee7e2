import { claudeCode } from "./claude-code.ts";
import { codex } from "./codex.ts";
import type { Format } from "./format.ts";

/** A file belongs to the first that lists it. Claude Code's records have the fewest marks, so it comes last. */
export const formats: readonly Format[] = [codex, claudeCode];

/** Raise this when a reader is corrected. The next import then rebuilds each chat, though its file is unchanged. */
export const readerVersion = 1;
