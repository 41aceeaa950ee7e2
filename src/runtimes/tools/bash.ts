import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import { messageOf } from "../../base/errors.ts";
import { limits } from "../../chat/limits.ts";
import { killGroup } from "../agent-processes.ts";
import { commandAccess } from "../permissions/command-access.ts";
import { defineTool, type ToolContext } from "./tool.ts";

export const bash = defineTool({
  name: "Bash",
  description:
    "Runs a command in a new shell in the working folder, with no input, and returns its output. " +
    "Start a server with `&`. To read, search or change files, prefer the other tools.",
  input: z.object({
    command: z.string().regex(/\S/),
    description: z.string().optional().describe("What it does, in a few words for the user."),
    timeout: z
      .number()
      .min(1)
      .optional()
      .describe(`In milliseconds: ${limits.commandMs} by default, and at most ${limits.longestCommandMs}.`),
  }),
  prepare: async ({ command, timeout = limits.commandMs }, context) => ({
    access: await commandAccess(command, context),
    run: () => runCommand(command, Math.min(timeout, limits.longestCommandMs), context),
  }),
});

async function runCommand(command: string, timeoutMs: number, context: ToolContext): Promise<string> {
  const { folder, env, signal, sandbox } = context;
  const plain = { command: "bash", args: ["-c", "--", command] };
  const shell = sandbox?.confine(plain) ?? plain;
  // A group of its own lets a timeout end this command's children, and spare those of earlier commands.
  const child = spawn(shell.command, shell.args, {
    cwd: folder,
    env,
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  context.adopt?.(child);
  await once(child, "spawn").catch((error: unknown) => {
    throw new Error(`bash could not be started in ${folder}: ${messageOf(error)}`);
  });
  const output = boundedOutput();
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", output.add);

  let cutShort: string | undefined;
  const end = (cause: string): void => {
    cutShort ??= cause;
    killGroup(child);
  };
  const stop = (): void => end("The user stopped the command.");
  const timer = setTimeout(() => end(`The command was ended after ${timeoutMs} ms.`), timeoutMs);
  signal.addEventListener("abort", stop);
  if (signal.aborted) stop();

  const drained = new Promise((resolve) => child.once("close", resolve));
  await new Promise((resolve) => child.once("exit", resolve));
  clearTimeout(timer);
  signal.removeEventListener("abort", stop);
  await Promise.race([drained, sleep(limits.commandDrainMs)]);

  if (!cutShort && child.exitCode === 0) return output.text() || "(no output)";
  const ending = cutShort ?? (child.signalCode ? `Ended by ${child.signalCode}` : `Exit code ${child.exitCode}`);
  throw new Error(`${ending}\n${output.text()}`.trimEnd());
}

/** Keeps the start and the end of the output, where a command says what it does and how that went. */
function boundedOutput(): { add(chunk: string): void; text(): string } {
  const half = limits.toolOutputChars / 2;
  let head = "";
  let tail = "";
  let chars = 0;
  return {
    add(chunk) {
      const room = half - head.length;
      chars += chunk.length;
      head += chunk.slice(0, room);
      tail = (tail + chunk.slice(room)).slice(-half);
    },
    text() {
      const omitted = chars - head.length - tail.length;
      return `${head}${omitted > 0 ? `\n[${omitted} characters left out]\n` : ""}${tail}`.toWellFormed().trimEnd();
    },
  };
}
