import type { Query, SDKUserMessage, SlashCommand } from "@anthropic-ai/claude-agent-sdk/core";

/**
 * The binary's own commands that stay inside their chat. The rest write settings that all projects share, read other
 * chats' transcripts, or serve a terminal. One that a later binary adds is left out until it is named here.
 */
const safeBuiltIns = new Set([
  ...["clear", "compact", "context", "goal", "recap", "reload-plugins", "reload-skills", "usage"],
  ...["batch", "code-review", "init", "run", "run-skill-generator", "security-review", "simplify", "verify"],
  ...["claude-api", "dataviz", "deep-research", "workflow-authoring"],
]);

export function isOffered({ name, builtin }: SlashCommand): boolean {
  return !builtin || safeBuiltIns.has(name);
}

/**
 * Keeps the binary from running a command that is not offered. It has hidden ones, which no list shows, so the check
 * of a prompt cannot tell them from a path. It reads a prompt that starts with a space as plain text.
 */
export async function* withOfferedCommandsOnly(
  messages: AsyncIterable<SDKUserMessage>,
  queryOf: () => Query,
): AsyncGenerator<SDKUserMessage> {
  const filter = async (text: string): Promise<string> => {
    // The prompts of MCP servers are listed only once those have connected.
    const name = /^\/(?!mcp__)([\w-]+)(\s|$)/.exec(text)?.[1];
    if (!name) return text;
    const all = await queryOf().supportedCommands();
    const command = all.find((each) => each.name === name) ?? all.find(({ aliases }) => aliases?.includes(name));
    return command && isOffered(command) ? text : ` ${text}`;
  };
  for await (const each of messages) {
    let { content } = each.message;
    if (typeof content === "string") content = await filter(content);
    else {
      const last = content.at(-1);
      if (last?.type === "text") content = [...content.slice(0, -1), { ...last, text: await filter(last.text) }];
    }
    yield { ...each, message: { role: "user", content } };
  }
}
