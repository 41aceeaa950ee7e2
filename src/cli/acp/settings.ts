import type { SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk";
import { type Chat, ChatChanges, Thinking } from "../../chat/chat.ts";
import type { Model } from "../../chat/model.ts";
import { Problem, parse } from "../../chat/problem.ts";
import type { Permissions } from "../../chat/project.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { allPages } from "../lookup.ts";

export type ShownChat = Pick<
  Chat,
  "id" | "projectId" | "worktree" | "title" | "model" | "thinking" | "permissions" | "lastEventId"
> & { updatedAt?: string };

/** What an editor shows of a chat beside its messages. */
export interface Settings {
  chat: ShownChat;
  /** The folder in which its agent works. */
  folder: string;
  permissions: Permissions;
  /** The models that can be used now. */
  models: Model[];
}

const modes: { id: Permissions; name: string; description: string }[] = [
  { id: "ask", name: "Ask", description: "Asks before a tool changes anything" },
  { id: "acceptEdits", name: "Accept edits", description: "Edits files in the folder without asking" },
  { id: "plan", name: "Plan", description: "Only reads, until you approve a plan" },
  { id: "allow", name: "Allow", description: "Never asks" },
];

export async function readSettings(api: Client, chat: ShownChat): Promise<Settings> {
  const [project, { providers }, models] = await Promise.all([
    unwrap(api.projects[":id"].$get({ param: { id: chat.projectId } })),
    unwrap(api.status.$get()),
    allPages((query) => unwrap(api.models.$get({ query }))),
  ]);
  const usable = new Set(providers.flatMap(({ name, problem }) => (problem ? [] : name)));
  return {
    chat,
    folder: chat.worktree ?? project.standIn ?? project.path,
    permissions: chat.permissions ?? project.permissions,
    models: models.filter(({ provider, retirement }) => usable.has(provider) && !retirement),
  };
}

/** An editor that predates config options finds the permissions among the modes. */
export function describeSettings({ chat, permissions, models }: Settings): {
  configOptions: SessionConfigOption[];
  modes: SessionModeState;
} {
  const modelIds = new Set([...models.map(({ id }) => id), chat.model]);
  const configOptions: SessionConfigOption[] = [
    {
      type: "select",
      id: "mode",
      name: "Permissions",
      category: "mode",
      currentValue: permissions,
      options: modes.map(({ id, name, description }) => ({ value: id, name, description })),
    },
    {
      type: "select",
      id: "model",
      name: "Model",
      category: "model",
      currentValue: chat.model,
      options: [...modelIds].map((value) => ({ value, name: value })),
    },
    {
      type: "select",
      id: "thinking",
      name: "Thinking",
      category: "thought_level",
      currentValue: chat.thinking,
      options: Thinking.options.map((value) => ({ value, name: value.replace(/^./, (it) => it.toUpperCase()) })),
    },
  ];
  return { configOptions, modes: { currentModeId: permissions, availableModes: modes } };
}

export function changesOf(configId: string, value: string | boolean): ChatChanges {
  if (configId === "mode") return parse(ChatChanges, { permissions: value });
  if (configId === "model" || configId === "thinking") return parse(ChatChanges, { [configId]: value });
  throw new Problem("invalid", `There is no option ${JSON.stringify(configId)}.`, "Give mode, model or thinking.");
}
