import type { Thinking } from "../../chat/chat.ts";
import { limits } from "../../chat/limits.ts";
import { namesTool } from "../permissions/rules.ts";
import { readRestrictions } from "../permissions/settings-files.ts";
import type { DenyRules, SessionStart } from "../runtime.ts";
import type { CodexConfig } from "./config.ts";

const featuresOff = [
  // These features call other servers than the model's, or keep state outside the thread.
  ...["apps", "plugins", "remote_plugin", "tool_suggest", "api_key_model_discovery", "workspace_dependencies"],
  ...["skill_mcp_dependency_install", "image_generation", "browser_use", "computer_use", "goals", "daemon_auto_start"],
  // These features run things without approval: with a terminal, an approved shell takes any further command.
  ...["hooks", "shell_snapshot", "unified_exec_tty"],
  // This tool opens any file without approval, so a tool of ours takes its place.
  "view_image",
  // A steering prompt would cut off the reply that is being shown.
  "instant_interrupt",
  "unbounded_connection_retries",
];

/** Writes a session's config.toml. Nothing of the user's own ~/.codex is read. */
export function configTomlOf({ baseUrl, apiKey }: CodexConfig, start: SessionStart): string {
  const {
    settings: { model },
    thinking,
  } = start;
  const settings = {
    model_provider: "throughline",
    // Under OpenAI's own name Codex's summaries would be encrypted, and of no use to another model.
    "model_providers.throughline.name": "Throughline",
    "model_providers.throughline.base_url": baseUrl ?? "https://api.openai.com/v1",
    "model_providers.throughline.requires_openai_auth": apiKey !== undefined,
    // The engine cannot try again once a tool has run. A broken stream is not asked for again: it was paid for.
    "model_providers.throughline.request_max_retries": limits.transientTries - 1,
    "model_providers.throughline.stream_max_retries": 0,
    model_context_window: model.contextTokens,
    ...reasoningOf(thinking),
    // A search gets no approval, so it may use only the pages of the vendor's own index.
    web_search: maySearch(start.bound.folder, { ...start, ...start.settings }) ? "indexed" : "disabled",
    // The key then stays in Codex's memory.
    cli_auth_credentials_store: "ephemeral",
    // A profile may export the keys that we keep from commands.
    allow_login_shell: false,
    "shell_environment_policy.exclude": ["CODEX_HOME"],
    // Subagents' threads would lie outside the log.
    "agents.enabled": false,
    // The skills' paths, which differ from session to session, would be in the prompt.
    "skills.bundled.enabled": false,
    check_for_update_on_startup: false,
    "analytics.enabled": false,
    "feedback.enabled": false,
    ...Object.fromEntries(featuresOff.map((name) => [`features.${name}`, false])),
  };
  return Object.entries(settings)
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join("");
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
