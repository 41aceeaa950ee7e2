import type { ChildProcess } from "node:child_process";
import { randomUUID } from "node:crypto";
import { oneLine, shorten } from "../../base/text.ts";
import type { NewEntry } from "../../chat/entry.ts";
import type { Task } from "../../chat/event.ts";
import { limits } from "../../chat/limits.ts";
import type { Prompt } from "../../chat/turn.ts";
import { readContext } from "../../continuity/branch.ts";
import { type AgentProcesses, hasGroup, killGroup } from "../agent-processes.ts";
import { BackgroundCommands } from "../background-commands.ts";
import { OutputTail } from "../command-output.ts";
import { failureOf } from "../failure.ts";
import type { Outcome, Session, SessionEvent, SessionStart, TaskControl } from "../runtime.ts";
import { scopeOf } from "../setup/settings.ts";
import { skillTool } from "../tools/skill.ts";
import { Toolbox } from "../tools/toolbox.ts";
import { contextAsProse, noticeEntry, proseSummary, steeringEntry } from "../transcript.ts";
import type { Provider } from "./provider.ts";
import { refreshCache } from "./refresh.ts";
import { hasSkills } from "./setup.ts";
import type { RunningTurn } from "./step.ts";
import { runTurn } from "./turn.ts";

type Output = Pick<RunningTurn, "responded" | "emit" | "record" | "takeSteering">;

const silent: Output = { responded: () => false, emit() {}, record() {}, takeSteering: () => false };

export async function openSession(
  provider: Provider,
  processes: AgentProcesses,
  start: SessionStart,
): Promise<Session> {
  const family = processes.newFamily();
  const toolbox = new Toolbox(start, processes);
  const offersSkills = hasSkills(scopeOf(start));
  let { settings } = start;
  let prose = start.from === "prose" ? await proseBeforePrompt(start) : "";
  let confirmed = false;
  let closed = false;
  let running: AbortController | undefined;
  /** This settles once the commands that have returned are checked for what they left running. */
  let noted: Promise<unknown> = Promise.resolve();
  const steering = new Set<Prompt>();
  let hasRunCommand = false;
  // Ending a family looks at every process of the machine.
  const endCommands = async (): Promise<void> => (hasRunCommand ? family.end() : undefined);

  const emit = (event: SessionEvent): void => {
    if (!closed) start.engine.emit(event);
  };
  const record = (...entries: NewEntry[]): void => emit({ type: "records", entries, transcriptHash: "" });

  const commands = new BackgroundCommands(() => emit({ type: "background", tasks: commands.tasks, busy: false }));
  const taskControl: TaskControl = { stopTask: (id) => commands.stopTask(id), outputOf: (id) => commands.outputOf(id) };

  /** A command whose shell has ended and left a process behind, as with `&`, runs in the background. */
  function adopt(child: ChildProcess): void {
    hasRunCommand = true;
    family.adopt(child);
    const task = { id: randomUUID(), kind: "command", description: labelOf(child.spawnargs.at(-1) ?? "") } as const;
    const output = new OutputTail(limits.shownOutputChars);
    for (const stream of [child.stdout, child.stderr])
      stream?.setEncoding("utf8").on("data", (text) => output.add(text));
    let isStopped = false;
    const tasks = async (): Promise<Task[]> =>
      !isStopped && hasGroup(child) && (await family.isRunning()) ? [task] : [];
    const stopTask = async (): Promise<void> => {
      isStopped = true;
      killGroup(child);
    };
    const command = { tasks, stopTask, outputOf: async () => output.plain(), end: async () => {} };
    child.once("exit", () => {
      noted = Promise.all([noted, commands.add(command)]).catch(() => {});
    });
  }

  /** Gives a turn that tells the chat nothing, unless `output` says how. */
  function turnOf(signal: AbortSignal, output?: Output): RunningTurn {
    const turn: RunningTurn = {
      provider,
      start,
      env: family.env,
      adopt,
      signal,
      settings: () => settings,
      tools: async () => [
        ...(offersSkills ? [skillTool(turn)] : []),
        ...(await toolbox.tools(signal, (text) => record(noticeEntry(text)))),
      ],
      ...(output ?? silent),
    };
    return turn;
  }

  async function outcomeOf(prompt: Prompt | null, signal: AbortSignal): Promise<Outcome> {
    let responded = false;
    const turn = turnOf(signal, {
      responded: () => responded,
      emit(event) {
        if (event.type !== "responding" || !responded) emit(event);
        responded ||= event.type === "responding";
      },
      record,
      takeSteering() {
        const taken = [...steering];
        steering.clear();
        for (const each of taken) record(steeringEntry(each));
        return taken.length > 0;
      },
    });
    try {
      return { status: "done", reply: await runTurn(turn, prompt) };
    } catch (error) {
      if (signal.aborted) {
        // The next turn's commands carry the same tag, so the old ones must have ended before it starts.
        const clean = await endCommands().then(
          () => true,
          () => false,
        );
        return { status: "stopped", clean };
      }
      return { status: "failed", failure: failureOf(error) };
    }
  }

  return {
    written: { messages: prose ? 1 : 0, bytes: Buffer.byteLength(prose), transcriptHash: "" },
    async apply(changed) {
      settings = changed;
      return true;
    },
    async send(prompt) {
      if (closed || running) throw new Error(`The session is ${closed ? "closed" : "still running a turn"}.`);
      running = new AbortController();
      steering.clear();
      const { signal } = running;
      if (!confirmed) emit({ type: "confirmed", sessionId: start.bound.sessionId });
      confirmed = true;
      if (prose) record({ message: proseSummary(prose, settings.model, prompt?.id ?? "") });
      prose = "";
      void outcomeOf(prompt, signal).then(async (outcome) => {
        await noted;
        running = undefined;
        emit({ type: "ended", outcome });
      });
    },
    refresh: ({ signal }) => refreshCache(turnOf(signal)),
    steer: (prompt) => void steering.add(prompt),
    interrupt: () => running?.abort(),
    async close() {
      closed = true;
      running?.abort();
      await Promise.all([endCommands(), toolbox.close()]);
    },
    taskControl,
    async detach() {
      closed = true;
      running?.abort();
      await toolbox.close();
      return { ...taskControl, tasks: async () => commands.tasks, end: family.end };
    },
  };
}

function labelOf(command: string): string {
  return shorten(oneLine(command), limits.labelChars);
}

async function proseBeforePrompt(start: SessionStart): Promise<string> {
  const isTarget = (model: string): boolean => model === start.settings.model.id;
  const { contextTokens } = start.settings.model;
  const { entries } = await readContext(await start.engine.history(), { contextTokens, isTarget });
  const prompt = entries.findIndex(({ id }) => id === start.promptId);
  return contextAsProse(prompt === -1 ? entries : entries.slice(0, prompt), isTarget);
}
