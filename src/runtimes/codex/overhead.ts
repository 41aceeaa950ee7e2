import { basename } from "node:path";
import { bytesOf, type Overhead } from "../overhead.ts";
import type { SetupScope } from "../runtime.ts";
import { readInstructions } from "../setup/instructions.ts";

/** The tools and instructions that the oldest supported Codex gives a model. */
function builtInBytes(model: string): [number, number] {
  if (/^gpt-5/.test(model)) return [6000, 21_700];
  return [16_400, /luna/.test(model) ? 17_900 : /^gpt-6\.[2-9]/.test(model) ? 27_000 : 21_500];
}

/**
 * Codex finds the cache by the thread's id, so chats share none of it. Its record of a summary holds the
 * prompts that it keeps twice.
 */
export function overheadOf(scope: SetupScope, instructions: string): (model: string) => Overhead {
  const files = readInstructions(scope).filter(({ file }) => basename(file).startsWith("AGENTS."));
  const setup = bytesOf(instructions, ...files.map(({ text }) => text));
  return (model) => {
    const [tools, told] = builtInBytes(model);
    return {
      sharedByAll: 0,
      sharedInFolder: 0,
      own: tools + told + setup,
      onSwitch: told,
      perMessage: 80,
      keptShare: 0.5,
    };
  };
}
