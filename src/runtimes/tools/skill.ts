import { randomUUID } from "node:crypto";
import { dirname } from "node:path";
import { z } from "zod";
import { shorten } from "../../base/text.ts";
import { findCommand, typedCommandOf } from "../../chat/command.ts";
import { limits } from "../../chat/limits.ts";
import { textOf } from "../../chat/message.ts";
import { stringsIn } from "../../text/claude-files.ts";
import { decideCall, throwIfStopped } from "../permissions/gate.ts";
import type { Access } from "../permissions/policy.ts";
import { readSettings, scopeOf } from "../setup/settings.ts";
import { readSkills, type Skill } from "../setup/skills.ts";
import { defineTool, type Tool } from "./tool.ts";
import { answerCall, type ToolCaller } from "./tool-call.ts";

/** The name and the arguments are Claude Code's, so that a rule such as `Skill(deploy)` holds on every model. */
export function skillTool(turn: ToolCaller): Tool {
  return defineTool({
    name: "Skill",
    description: "Loads the instructions of one of the skills that you were told of.",
    input: z.object({
      skill: z.string().min(1).describe("The skill's name."),
      args: z.string().optional().describe("Its arguments, if it takes any."),
    }),
    async prepare({ skill: name, args = "" }) {
      const offered = readSkills(scopeOf(turn.start)).filter(({ isForModel }) => isForModel);
      const skill = findCommand(offered, name.trim().replace(/^\//, ""));
      if (!skill) throw new Error(`There is no skill ${name} that you may load.`);
      // Loading only reads. Each shell line of the skill is decided as a call of its own.
      const accessAs = (subject: string): Access => ({ kind: "tool", effect: "none", subject });
      const call = { type: "tool_call", id: "", name: "Skill", input: {} } as const;
      // A rule may use any of the skill's names.
      const restricted = [skill.name, ...(skill.aliases ?? [])].find(
        (each) => decideCall(turn, call, accessAs(each)).kind !== "allow",
      );
      return { access: accessAs(restricted ?? skill.name), run: () => fillIn(turn, skill, args) };
    },
  });
}

/** Gives the instructions that a prompt such as `/review 12` stands for, or null if it names no skill. */
export async function typedSkillOf(turn: ToolCaller, prompt: string): Promise<string | null> {
  const typed = typedCommandOf(prompt);
  const skill =
    typed && readSkills(scopeOf(turn.start)).find(({ name, isForUser }) => isForUser && name === typed.name);
  if (!skill) return null;
  return `The user ran /${skill.name}. Do as it says:\n\n${await fillIn(turn, skill, typed.rest.trim())}`;
}

const shellLine = /```!\s*(.*?)```|(?<=^|\s)!`([^`]+)`/gs;

/** The shell lines are found before the arguments go in, so that neither an argument nor an output can add one. */
async function fillIn(turn: ToolCaller, skill: Skill, args: string): Promise<string> {
  const { bound } = turn.start;
  const folder = dirname(skill.file);
  const variables = new Map(
    Object.entries({
      ...skill.plugin?.variables,
      CLAUDE_SKILL_DIR: folder,
      CLAUDE_PROJECT_DIR: bound.folder,
      CLAUDE_SESSION_ID: bound.sessionId,
    }),
  );
  const names = stringsIn(skill.fields.arguments).flatMap((each) => each.split(/\s+/));
  const words = [...args.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(
    ([word, double, single]) => double ?? single ?? word,
  );
  let tookArguments = false;
  const fill = (text: string): string =>
    text.replace(/\$\{(\w+)\}|(\\?)\$(?:ARGUMENTS\[(\d+)\]|(\w+))/g, (whole, variable, backslash, index, word) => {
      if (variable) return variables.get(variable) ?? whole;
      const position = /^\d+$/.test(index ?? word) ? Number(index ?? word) : names.indexOf(word);
      if (position === -1 && word !== "ARGUMENTS") return whole;
      if (backslash) return whole.slice(1);
      const value = position === -1 ? args : words[position];
      tookArguments ||= value !== undefined;
      return value ?? (names.includes(word) ? "" : whole);
    });

  let text = skill.kind === "skill" ? `This skill's files are in ${folder}\n\n` : "";
  let end = 0;
  for (const { 0: whole, 1: block, 2: line, index } of skill.body.matchAll(shellLine)) {
    text += fill(skill.body.slice(end, index)) + (await outputOf(turn, fill(block ?? line ?? "").trim()));
    end = index + whole.length;
  }
  text += fill(skill.body.slice(end));
  return shorten(text, limits.instructionsChars) + (args && !tookArguments ? `\n\nARGUMENTS: ${args}` : "");
}

async function outputOf(turn: ToolCaller, command: string): Promise<string> {
  if (readSettings(scopeOf(turn.start)).some(({ content }) => content.disableSkillShellExecution === true))
    return `[The user's settings forbid a skill to run \`${command}\`.]`;
  const { message } = await answerCall(turn, { type: "tool_call", id: randomUUID(), name: "Bash", input: { command } });
  throwIfStopped(turn.signal);
  const result = message?.blocks.find((block) => block.type === "tool_result");
  const output = textOf(result?.content ?? []);
  return result?.isError ? `[\`${command}\` did not succeed: ${output}]` : output;
}
