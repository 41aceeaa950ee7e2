import { readlink, realpath } from "node:fs/promises";
import { join } from "node:path";
import type { BoundSession } from "../../chat/binding.ts";
import type { Task } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import { killGroup, type ProcessFamily } from "../agent-processes.ts";
import { noteOmitted, plainOutput } from "../command-output.ts";
import type { DetachedCommands, TaskControl } from "../runtime.ts";
import { openToRead } from "../tools/no-links.ts";
import type { ClaudeConfig } from "./config.ts";
import { outputFolders } from "./erase.ts";

// The binary sends a background command's output to a file that is named after its task.

/** Gives null for a subagent, whose file is a link, and in a sandbox, whose temporary folder is its own. */
export async function readTaskOutput(config: ClaudeConfig, bound: BoundSession, id: string): Promise<string | null> {
  for (const folder of await outputFolders(config, bound)) {
    const text = await realpath(folder)
      .then((real) => readEnd(join(real, "tasks", `${id}.output`)))
      .catch(() => null);
    if (text !== null) return text;
  }
  return null;
}

async function readEnd(path: string): Promise<string> {
  const file = await openToRead(path);
  try {
    const position = Math.max(0, (await file.stat()).size - limits.shownOutputChars);
    const { buffer, bytesRead } = await file.read({ buffer: Buffer.alloc(limits.shownOutputChars), position });
    return `${noteOmitted(position)}${plainOutput(buffer.toString("utf8", 0, bytesRead))}`.trimEnd();
  } finally {
    await file.close();
  }
}

/** With the binary gone, only that file tells one command's processes from another's, and only Linux shows it. */
export function detachedCommands(
  commands: Task[],
  family: Pick<ProcessFamily, "members" | "isRunning" | "end">,
  outputOf: TaskControl["outputOf"],
): DetachedCommands {
  let left = commands;
  return {
    tasks: async () => ((await family.isRunning()) ? left : []),
    end: family.end,
    outputOf,
    async stopTask(id) {
      if (process.platform !== "linux") return family.end();
      for (const pid of await family.members())
        if ((await readlink(`/proc/${pid}/fd/1`).catch(() => "")).endsWith(`/${id}.output`)) killGroup({ pid });
      left = left.filter((task) => task.id !== id);
    },
  };
}
