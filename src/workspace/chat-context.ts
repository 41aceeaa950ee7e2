import type { McpServers } from "../chat/mcp-servers.ts";
import type { Permissions, Project } from "../chat/project.ts";
import type { ClientTools } from "../runtimes/client-tools.ts";
import type { RuleSources, SetupScope, UserSetup } from "../runtimes/runtime.ts";
import type { Sandbox } from "../runtimes/sandbox.ts";
import type { Untrusted } from "../runtimes/untrusted.ts";
import { readChatWithServers } from "../store/chat-servers.ts";
import type { ChatRow } from "../store/chats.ts";
import { findComparedOrigin } from "../store/comparisons.ts";
import { readProject } from "../store/projects.ts";
import type { Database } from "../store/schema/tables.ts";
import type { Keys } from "../text/keys.ts";
import { workingFolderOf } from "./folders.ts";
import type { ServerStates } from "./server-states.ts";

/** What decides an agent's reach on this machine. */
export interface Machine {
  /** The folder that `~` stands for. */
  home: string;
  /** The config folders whose permission rules hold for every agent. */
  configFolders: RuleSources["configFolders"];
  userSetup: UserSetup;
  serverStates: ServerStates;
  /** Makes a sandbox that may write to these folders. Throws a `Problem` where there can be none. */
  newSandbox(...folders: string[]): Sandbox;
  keys: Keys;
}

/** A chat in its project, with the chat's choices laid over the project's. `turn-terms.ts` gives that of a turn. */
export interface ChatContext {
  chat: ChatRow;
  project: Project;
  /** The agent works in the chat's worktree, or else in the project's folder or its stand-in. */
  folder: string;
  /** A comparison copied the folder from these, which its agent must leave as they are. */
  originalFolders?: string[];
  /** The chat's own MCP servers. One of the project's with the same name takes its place. */
  chatServers?: McpServers;
  permissions: Permissions;
  continuity: boolean;
  /** The program that started the turn, if it runs tools itself. */
  clientTools?: ClientTools;
  isCurator?: boolean;
}

export async function readChatContext(db: Database, chatId: string): Promise<ChatContext> {
  const { chat, servers: chatServers } = await readChatWithServers(db, chatId);
  const project = await readProject(db, chat.projectId);
  const folder = chat.worktree ?? workingFolderOf(project);
  const continuity = chat.continuity === null ? project.continuity : Boolean(chat.continuity);
  const origin = chat.worktree && (await findComparedOrigin(db, chat.worktree));
  const originalFolders = origin
    ? [workingFolderOf(project), ...(origin.worktree ? [origin.worktree] : [])]
    : undefined;
  const permissions = chat.permissions ?? project.permissions;
  return { chat, project, folder, originalFolders, chatServers, permissions, continuity };
}

/** Throws a `Problem` if the project asks for a sandbox and none can be made. A worktree needs its repository. */
export function sandboxOf(
  { newSandbox }: Pick<Machine, "newSandbox">,
  { project, folder }: Pick<ChatContext, "project" | "folder">,
): Sandbox | undefined {
  return project.sandbox ? newSandbox(folder, workingFolderOf(project)) : undefined;
}

export function ruleSourcesOf({ home, configFolders }: Machine, project: Project): RuleSources {
  const folders = configFolders.map(({ path, grants }) => ({ path, grants: grants && project.userSetup }));
  return { home, configFolders: folders, projectFolder: workingFolderOf(project) };
}

export function setupScopeOf(
  machine: Machine,
  {
    project,
    folder,
    originalFolders,
    chatServers,
    clientTools,
    isCurator,
  }: Pick<ChatContext, "project" | "folder" | "originalFolders" | "chatServers" | "clientTools" | "isCurator">,
  untrusted: Untrusted | undefined,
): SetupScope {
  const withoutSetup = isCurator || clientTools?.builtInTools === false;
  return {
    folder,
    mcpServers: withoutSetup ? project.mcpServers : { ...chatServers, ...project.mcpServers },
    ruleSources: { ...ruleSourcesOf(machine, project), originalFolders },
    denyRules: project.denyRules,
    untrusted,
    userSetup: project.userSetup && !withoutSetup ? machine.userSetup : undefined,
    withoutSetup,
    isSandboxed: project.sandbox,
  };
}
