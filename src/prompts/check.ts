import { SerialQueue } from "../base/serial-queue.ts";
import type { Command } from "../chat/command.ts";
import { findCommand, typedCommandOf } from "../chat/command.ts";
import { Problem } from "../chat/problem.ts";
import type { TurnTerms } from "../chat/starter.ts";
import type { NewTurn } from "../chat/turn.ts";
import type { Catalog } from "../providers/catalog.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import { readProject } from "../store/projects.ts";
import type { Store } from "../store/store.ts";
import { requireArgumentsInside, withoutMentions } from "../text/quoting.ts";
import type { ChatContext, Machine } from "../workspace/chat-context.ts";
import { readChatContext, sandboxOf, setupScopeOf } from "../workspace/chat-context.ts";
import { workingFolderOf } from "../workspace/folders.ts";
import { checkTrust } from "../workspace/trust.ts";
import type { ChatCommand } from "./chat-commands.ts";
import { chatCommands } from "./chat-commands.ts";

interface CheckDeps extends Machine {
  store: Store;
  catalog: Catalog;
}

type CheckedPrompt =
  { kind: "prompt"; text: string } | { kind: "chat_command"; command: ChatCommand; argument: string };

type ProjectFolder = Pick<ChatContext, "project" | "folder">;

type Words = Pick<NewTurn, "text" | "model">;

/** A command takes longer to check than a plain prompt, which must not overtake it. */
const checks = new SerialQueue();

/** This is the one check of all words that enter a chat. It gives them as they are to be stored, or refuses them. */
export function checkPrompt(
  deps: CheckDeps,
  chatId: string,
  { text, model }: Words,
  terms?: TurnTerms,
): Promise<CheckedPrompt> {
  return checks.run(async (): Promise<CheckedPrompt> => {
    const typed = typedCommandOf(text);
    if (!typed) return { kind: "prompt", text: quoted(text, terms) };
    const meaning = await meaningOf(deps, chatId, typed.name, model);
    if (meaning.kind === "chat") return { kind: "chat_command", command: meaning.command, argument: typed.rest.trim() };
    if (meaning.kind === "text") return { kind: "prompt", text: quoted(text, terms) };
    if (terms?.untrusted && meaning.name !== "compact") requireArgumentsInside(typed.rest);
    return { kind: "prompt", text: quoted(`/${meaning.name}${typed.rest}`, terms) };
  }, chatId);
}

/** Checks words that replace a turn's prompt. A command of the chat's own starts no turn, so it cannot. */
export async function checkReplacement(...request: Parameters<typeof checkPrompt>): Promise<string> {
  const checked = await checkPrompt(...request);
  if (checked.kind === "prompt") return checked.text;
  const detail = `/${checked.command.name} changes the chat, so it cannot take the place of a prompt.`;
  throw new Problem("invalid", detail, "Send it as a new message.");
}

export function quoted(text: string, terms?: TurnTerms): string {
  return terms?.untrusted ? withoutMentions(text) : text;
}

/** These work only in an agent's terminal. Each has what to do in its place, where `$chat` stands for the chat's id. */
const remedies: [names: string, remedy: string][] = [
  [
    "config settings update-config autocompact output-style hooks statusline",
    "Change the project's settings, or edit .claude/settings.json in its folder.",
  ],
  [
    "permissions allowed-tools approvals plan auto-mode-setup fewer-permission-prompts sandbox add-dir",
    "Change the permissions in the chat's or the project's settings.",
  ],
  ["mcp", "Change the MCP servers in the project's settings."],
  ["agents memory skills plugin plugins plugin-authoring", "Ask the agent to edit the files under .claude/."],
  ["fast", "Choose a faster model with /model, or less thinking with /effort."],
  ["loop proactive schedule", "Add a trigger: `throughline triggers add --help` says how."],
  ["list-agents peers", "`throughline family $chat` lists a chat's children."],
  ["tasks", "Open Run beside the chat, or run `throughline tasks $chat`."],
  ["insights team-onboarding", "It reads other projects' chats. `throughline stats` shows what chats have used."],
  ["doctor checkup debug heapdump status bug feedback upgrade", "Run `throughline doctor`."],
  ["login logout", "Sign in with `claude auth login` in a terminal, or add an account in Settings."],
  ["resume continue", "Open the chat from the list, or with `throughline send --chat $chat`."],
  [
    "rewind undo fork branch",
    "Use the buttons under a message, or see `throughline rewind --help` and `throughline fork --help`.",
  ],
  ["diff", "Open Review beside the chat, or run `throughline diff $chat`."],
  ["export copy", "Use the chat's menu, or `throughline export $chat`."],
  ["help", "Type / in the web app for the commands that work here."],
  [
    "color focus theme vim keybindings terminal-setup ide exit quit __remote-workflow workflow-launch-exec",
    "It serves a terminal. `throughline resume $chat` opens the chat in one.",
  ],
];

/** Returns the menu of a chat. A user's own command takes the place of one of ours with its name. */
export async function listCommands(deps: CheckDeps, chatId: string): Promise<Command[]> {
  const context = await readChatContext(deps.store.db, chatId);
  return menuOf(deps, context.chat.model, context);
}

export async function listCommandsOfNew(deps: CheckDeps, projectId: string, model?: string): Promise<Command[]> {
  const project = await readProject(deps.store.db, projectId);
  return menuOf(deps, model ?? project.model ?? deps.catalog.defaultModel(), {
    project,
    folder: workingFolderOf(project),
  });
}

async function menuOf(deps: CheckDeps, model: string, context: ProjectFolder): Promise<Command[]> {
  const offered = await commandsOn(deps.catalog.find(model).runtime, deps, context);
  const ours = chatCommands.filter(({ name }) => !findCommand(offered, name));
  return [...ours.map(({ decide, ...command }) => command), ...offered];
}

type Meaning = { kind: "chat"; command: ChatCommand } | { kind: "runtime"; name: string } | { kind: "text" };

/**
 * Returns what `/name` means on a model, which is the chat's unless given. Refuses a command that cannot work there.
 */
async function meaningOf(deps: CheckDeps, chatId: string, name: string, model?: string): Promise<Meaning> {
  const lowerCase = name.toLowerCase();
  // Every runtime has these, and listing the others may start a process.
  if (lowerCase === "compact" || lowerCase === "clear") return { kind: "runtime", name: lowerCase };
  // This is a path. The name of a subfolder's skill has a colon as well.
  if (name.includes("/") && !name.includes(":")) return { kind: "text" };

  const { catalog, store } = deps;
  const context = await readChatContext(store.db, chatId);
  const modelId = model ?? context.chat.model;
  const find = async (runtimeOf: () => Runtime): Promise<Command | undefined> => {
    try {
      return findCommand(await commandsOn(runtimeOf(), deps, context), name);
    } catch {
      // /model is the way out of a chat whose runtime is broken or gone. Any other prompt's turn reports the fault.
      return undefined;
    }
  };
  const offered = await find(() => catalog.find(modelId).runtime);
  if (offered) return { kind: "runtime", name: offered.name };
  const command = findCommand(chatCommands, name);
  if (command) return { kind: "chat", command };

  for (const { runtime } of catalog.providers.values()) {
    const elsewhere = modelId.startsWith(`${runtime.id}/`) ? undefined : await find(() => runtime);
    if (!elsewhere) continue;
    if (elsewhere.name === "clear") return { kind: "runtime", name: "clear" };
    throw refusal(`/${name} does not work on ${modelId}.`, `Choose a model of ${runtime.id} with /model.`);
  }
  const remedy = remedies.find(([names]) => names.split(" ").includes(lowerCase))?.[1];
  if (remedy) throw refusal(`/${name} does not work in a chat.`, remedy.replace("$chat", chatId.slice(0, 8)));
  return { kind: "text" };
}

function refusal(detail: string, remedy: string): Problem {
  return new Problem("invalid", detail, `${remedy} If it is no command, put a word before it.`);
}

async function commandsOn(runtime: Runtime, deps: CheckDeps, context: ProjectFolder): Promise<Command[]> {
  const { untrusted } = await checkTrust(deps, context);
  return runtime.commands(setupScopeOf(deps, context, untrusted), sandboxOf(deps, context));
}
