import { bytesOf, type Overhead } from "../overhead.ts";
import type { SetupScope } from "../runtime.ts";
import { describeInstructions, readInstructions } from "../setup/instructions.ts";
import { describeSkills } from "../setup/skills.ts";

/** The tools, system prompt and first reminders of the pinned binary, which tells older models more. */
function builtInBytes(model: string): [number, number, number] {
  if (/(sonnet|haiku)-[34]|sonnet-5(?!-\d\b)|opus-4(?!-8)|claude-3/.test(model)) return [51_400, 28_600, 11_100];
  if (/fable/.test(model)) return [35_900, 11_700, 10_300];
  if (/haiku/.test(model)) return [35_900, 9800, 10_300];
  return [35_900, /sonnet-5-6/.test(model) ? 8300 : 7100, 10_300];
}

export function overheadOf(given: SetupScope, instructions: string): (model: string) => Overhead {
  const scope = given.isSandboxed ? { ...given, userSetup: undefined } : given;
  // A rule for certain files is loaded only once one of them is read.
  const files = readInstructions(scope, false).filter(({ paths }) => paths.length === 0);
  const setup = bytesOf(...files.map(describeInstructions), describeSkills(scope));
  return (model) => {
    const [tools, system, reminders] = builtInBytes(model);
    return {
      sharedByAll: tools,
      sharedInFolder: system + bytesOf(instructions),
      own: reminders + setup,
      onSwitch: 1300,
      perMessage: 0,
      keptShare: 1,
    };
  };
}
