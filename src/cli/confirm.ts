import { createInterface } from "node:readline/promises";
import { Problem } from "../chat/problem.ts";
import { warn } from "./output.ts";

/** Guards what cannot be undone. Throws unless the user gave --yes or says yes now. */
export async function requireConsent(question: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  warn(question);
  if (process.stdin.isTTY) {
    const terminal = createInterface({ input: process.stdin, output: process.stderr });
    const answer = await terminal.question("[y/N] ").catch(() => "");
    terminal.close();
    if (/^y(es)?$/i.test(answer.trim())) return;
  }
  throw new Problem("invalid", "Nothing was changed.", "Add --yes to go ahead without being asked.");
}
