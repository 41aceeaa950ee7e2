import type { Options } from "@anthropic-ai/claude-agent-sdk/core";
import type { Thinking } from "../../chat/chat.ts";
import type { SessionStart, SetupScope } from "../runtime.ts";
import { projectFolderName } from "./config.ts";
import { permissionModeOf, rulesForBinary, settingSourcesFor } from "./permission-settings.ts";
import { userServersOf } from "./user-setup.ts";

/** Newer models go by the effort, and older ones by the budget. */
const thinkingOptions: Record<Thinking, Options> = {
  default: {},
  // The newest models cannot stop thinking. With no effort named, the binary would have them think as usual.
  off: { effort: "low", thinking: { type: "disabled" } },
  low: { effort: "low", thinking: { type: "enabled", budgetTokens: 4000 } },
  medium: { effort: "medium", thinking: { type: "enabled", budgetTokens: 12_000 } },
  high: { effort: "high", thinking: { type: "enabled", budgetTokens: 31_999 } },
};

export function sessionOptions(start: SessionStart, scope: SetupScope, resumes: boolean): Options {
  const { bound, settings, thinking, instructions, mcpServers, untrusted } = start;
  return {
    ...(resumes ? { resume: bound.sessionId } : { sessionId: bound.sessionId }),
    ...thinkingOptions[thinking],
    cwd: bound.folder,
    model: settings.model.name,
    systemPrompt: { type: "preset", preset: "claude_code", append: instructions || undefined },
    ...(!untrusted && trusting(bound.folder)),
    settingSources: settingSourcesFor(scope),
    settings: {
      enableAllProjectMcpServers: !untrusted,
      disabledMcpjsonServers: userServersOf(scope).refused,
      permissions: rulesForBinary(start, settings),
      // Otherwise any agent could start a turn in any other warm chat, under that one's permissions and past every cap.
      crossSessionInbound: "refuse",
      ...(start.onlyRefreshes && { disableAllHooks: true }),
    },
    mcpServers,
    permissionMode: permissionModeOf(settings.permissions),
    includePartialMessages: true,
    sessionStoreFlush: "eager",
    env: {
      ...untrusted?.env,
      CLAUDE_CODE_PROJECT_DIR_NAME: projectFolderName(bound.folder),
      CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS: "1",
      // This makes the binary announce every retry with the API's wait, even a long one, so that we can fail over
      // instead.
      CLAUDE_CODE_RETRY_WATCHDOG: "1",
    },
  };
}

/**
 * Without this, the binary ignores the folder's own allow rules.
 * The SDK's types leave the option out, so a test pins it.
 */
function trusting(directory: string): object {
  return { workspaceTrust: { accepted: true, directory } };
}
