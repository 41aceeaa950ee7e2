import type { Thinking } from "../../chat/chat.ts";
import type { Environment } from "../../chat/config.ts";
import { namesTool } from "../permissions/rules.ts";
import { readRestrictions } from "../permissions/settings-files.ts";
import type { DenyRules, SessionStart } from "../runtime.ts";
import type { Credential } from "./credential.ts";
import { stringsOf, type Table, tableOf } from "./user-config.ts";
import type { CodexSetup } from "./user-setup.ts";

const featuresOff = [
  // These features call other servers than the model's, or keep state outside the thread.
  ...["apps", "plugins", "remote_plugin", "tool_suggest", "api_key_model_discovery", "workspace_dependencies"],
  ...["skill_mcp_dependency_install", "image_generation", "browser_use", "computer_use", "goals", "daemon_auto_start"],
  // These features run things without approval: with a terminal, an approved shell takes any further command.
  ...["shell_snapshot", "unified_exec_tty"],
  // This tool opens any file without approval, so a tool of ours takes its place.
  "view_image",
  // A steering prompt would cut off the reply that is being shown.
  "instant_interrupt",
  "unbounded_connection_retries",
];

/** Gives the settings that every Codex process of ours has, by their dotted keys. */
export function settingsOfProcess(credential: Credential): Table {
  const isLogin = credential.kind === "login";
  return {
    model_provider: "throughline",
    // Under OpenAI's own name Codex's summaries would be encrypted, and of no use to another model.
    "model_providers.throughline.name": "Throughline",
    "model_providers.throughline.base_url": credential.baseUrl,
    "model_providers.throughline.requires_openai_auth": isLogin || credential.apiKey !== undefined,
    // Codex's own retries would be unseen, and leave out a 429.
    "model_providers.throughline.request_max_retries": 0,
    "model_providers.throughline.stream_max_retries": 0,
  };
}

/** These are arguments, since Codex drops its whole config.toml for one bad value of the user's. */
export function argumentsOfProcess(credential: Credential): string[] {
  const isLogin = credential.kind === "login";
  const settings = {
    chatgpt_base_url: isLogin ? credential.chatgptBaseUrl : undefined,
    // A key then stays in Codex's memory.
    cli_auth_credentials_store: isLogin ? "file" : "ephemeral",
    // A profile may export the keys that we keep from commands.
    allow_login_shell: false,
    // Subagents' threads would lie outside the log.
    "agents.enabled": false,
    // The skills' paths, which differ from session to session, would be in the prompt.
    "skills.bundled.enabled": false,
    check_for_update_on_startup: false,
    "analytics.enabled": false,
    "feedback.enabled": false,
    ...Object.fromEntries(featuresOff.map((name) => [`features.${name}`, false])),
  };
  const given = Object.entries(settings).filter(([, value]) => value !== undefined);
  return ["app-server", ...given.flatMap(([key, value]) => ["-c", `${key}=${JSON.stringify(value)}`])];
}

export function settingsOfSession(credential: Credential, start: SessionStart, setup: CodexSetup): Table {
  const searches =
    setup.settings.web_search !== "disabled" && maySearch(start.bound.folder, { ...start, ...start.settings });
  return {
    ...settingsOfProcess(credential),
    model_context_window: start.settings.model.contextTokens,
    ...reasoningOf(start.thinking),
    // A search gets no approval, so it may use only the pages of the vendor's own index.
    web_search: searches ? "indexed" : "disabled",
    "features.hooks": "hooks" in setup.settings,
    // The thread gets the whole policy when it is resumed.
    shell_environment_policy: {},
  };
}

/** These go through the pipe and into no file, since a header may hold a secret. */
export function providerOverrides({ provider }: Credential): Table {
  return Object.fromEntries(
    Object.entries(provider).map(([name, value]) => [`model_providers.throughline.${name}`, value]),
  );
}

/** Applies the user's policy for a command's variables, but never to those that find and guard our commands. */
export function environmentPolicy({ settings }: CodexSetup, ours: Environment): Table {
  const { filters, ...policy } = tableOf(settings.shell_environment_policy);
  const patterns = (list: string, action: string): string[] => [
    ...stringsOf(policy[list]),
    ...Object.entries(tableOf(filters)).flatMap(([pattern, each]) => (each === action ? pattern : [])),
  ];
  const included = patterns("include_only", "include");
  return {
    ...policy,
    exclude: [...patterns("exclude", "exclude"), "CODEX_HOME"],
    include_only: included.length > 0 ? [...included, ...Object.keys(ours)] : [],
    set: { ...tableOf(policy.set), ...ours },
  };
}

/** The vendor runs a search itself, so any rule that restricts searching has to take the tool away. */
export function maySearch(folder: string, { ruleSources, denyRules }: DenyRules): boolean {
  try {
    const { deny, ask } = readRestrictions({ bound: { folder }, ruleSources }, denyRules);
    return ![...deny, ...ask].some((rule) => namesTool(rule, "WebSearch"));
  } catch {
    return false;
  }
}

/** None of Codex's models can do without reasoning. */
function reasoningOf(thinking: Thinking): object {
  if (thinking === "default") return {};
  if (thinking === "off") return { model_reasoning_effort: "low" };
  return { model_reasoning_effort: thinking, model_reasoning_summary: "auto" };
}
