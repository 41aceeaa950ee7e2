import { digest } from "../../base/digest.ts";
import { type Command, contextCommands, findCommand } from "../../chat/command.ts";
import type { SetupScope } from "../runtime.ts";
import { describeInstructions, readInstructions } from "../setup/instructions.ts";
import { serversDigest } from "../setup/mcp-servers.ts";
import { describeSkills, readSkills } from "../setup/skills.ts";
import { toolDefinitions } from "../tools/catalog.ts";

/** The Skill tool is offered only where there is a skill, so that no other chat's requests change for it. */
export function hasSkills(scope: SetupScope): boolean {
  return readSkills(scope).some(({ isForModel }) => isForModel);
}

export function toolsDigestOf(scope: SetupScope): string {
  return digest(toolDefinitions, ...serversDigest(scope), ...(hasSkills(scope) ? ["Skill"] : []));
}

export function commandsOf(scope: SetupScope): Command[] {
  const skills = readSkills(scope).filter(({ name, isForUser }) => isForUser && !findCommand(contextCommands, name));
  return [
    ...contextCommands,
    ...skills.map(({ name, description, argumentHint, aliases }) => ({ name, description, argumentHint, aliases })),
  ];
}

/** Gives what a model is told of its folder, its instructions and its skills. */
export function describeProject(scope: SetupScope): string {
  const instructions = readInstructions(scope).filter(({ text }) => text !== "");
  const place = `Working folder: ${scope.folder}\nPlatform: ${process.platform}`;
  return [place, ...instructions.map(describeInstructions), describeSkills(scope)].filter(Boolean).join("\n\n");
}
