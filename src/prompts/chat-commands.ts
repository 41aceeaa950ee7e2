import type { ChatChanges } from "../chat/chat.ts";
import { Thinking } from "../chat/chat.ts";
import type { Command } from "../chat/command.ts";
import { splitModelId } from "../chat/model.ts";
import { Problem, parse } from "../chat/problem.ts";
import { Label } from "../chat/project.ts";
import type { Catalog } from "../providers/catalog.ts";
import type { ChatContext } from "../workspace/chat-context.ts";

/** A command that sets one of the chat's own settings, on every runtime and without a model. */
export interface ChatCommand extends Command {
  decide(argument: string, context: ChatContext, catalog: Catalog): { changes: ChatChanges; reply: string };
}

export const chatCommands: ChatCommand[] = [
  {
    name: "model",
    description: "Choose this chat's model",
    argumentHint: "<model>",
    decide(argument, context, catalog) {
      if (!argument) return { changes: {}, reply: `The model is ${context.chat.model}.` };
      const model = modelNamed(argument, context, catalog);
      return { changes: { model }, reply: `The model is now ${model}.` };
    },
  },
  {
    name: "effort",
    description: "Set how much this chat's model thinks",
    argumentHint: `<${Thinking.options.join("|")}>`,
    decide(argument, { chat }) {
      if (!argument) return { changes: {}, reply: `The thinking level is ${chat.thinking}.` };
      const level = argument.toLowerCase();
      const thinking = Thinking.safeParse(level === "auto" ? "default" : level).data;
      if (thinking) return { changes: { thinking }, reply: `The thinking level is now ${thinking}.` };
      const remedy = `Choose one of ${Thinking.options.join(", ")}.`;
      throw new Problem("invalid", `There is no thinking level ${JSON.stringify(argument)}.`, remedy);
    },
  },
  {
    name: "rename",
    aliases: ["name"],
    description: "Give this chat a title",
    argumentHint: "<title>",
    decide(argument) {
      if (!argument) throw new Problem("invalid", "/rename needs a title.", "Give it as in `/rename Release notes`.");
      const title = parse(Label, argument);
      return { changes: { title }, reply: `The title is now ${JSON.stringify(title)}.` };
    },
  },
];

/** Takes an id, a name without its provider, or a word of one such as `opus`. The chat's own provider comes first. */
function modelNamed(argument: string, { chat, project }: ChatContext, catalog: Catalog): string {
  const wanted = argument.toLowerCase();
  if (wanted === "default") return project.model ?? catalog.defaultModel();
  const { provider } = splitModelId(chat.model);
  const models = catalog
    .usableModels()
    .sort((a, b) => Number(b.provider === provider) - Number(a.provider === provider));
  const found =
    models.find(({ id }) => id.toLowerCase() === wanted) ??
    models.find(({ name }) => name.toLowerCase() === wanted) ??
    models.find(({ name }) => `-${name.toLowerCase()}-`.includes(`-${wanted}-`));
  return found?.id ?? catalog.resolve(argument).model.id;
}
