import { z } from "zod";

/** A slash command or a skill. A prompt runs it by starting with `/name`. */
export const Command = z
  .object({
    name: z.string(),
    description: z.string(),
    argumentHint: z.string(),
    aliases: z.array(z.string()).optional().meta({ description: "Other names that run it." }),
  })
  .meta({ id: "Command" });
export type Command = z.infer<typeof Command>;

/** Every runtime has these commands. */
export const contextCommands: Command[] = [
  { name: "compact", description: "Summarise the conversation so far", argumentHint: "" },
  { name: "clear", description: "Go on with an empty context. The chat keeps its history", argumentHint: "" },
];

export interface TypedCommand {
  name: string;
  /** All that follows the name, with the white space between them. */
  rest: string;
}

/** Returns the command that a prompt seems to be. It may also be a path, as in "/tmp is full". */
export function typedCommandOf(text: string): TypedCommand | null {
  const [head, name] = /^\s*\/(\S+)/.exec(text) ?? [];
  return head && name ? { name, rest: text.slice(head.length) } : null;
}

/** An exact name comes before an alias, and both before a name in another case. */
export function findCommand<Found extends Command>(commands: readonly Found[], name: string): Found | undefined {
  const isAlike = (other: string): boolean => other.toLowerCase() === name.toLowerCase();
  return (
    commands.find((command) => command.name === name) ??
    commands.find(({ aliases }) => aliases?.includes(name)) ??
    commands.find((command) => [command.name, ...(command.aliases ?? [])].some(isAlike))
  );
}
