import type { HookCallback, Options } from "@anthropic-ai/claude-agent-sdk/core";
import type { Untrusted } from "../untrusted.ts";

/** Without the last two, the binary reads none of the folder's settings, MCP servers, commands, skills or CLAUDE.md. */
export function settingSourcesFor(untrusted: Untrusted | undefined): NonNullable<Options["settingSources"]> {
  return untrusted && !untrusted.isHarmless ? ["user"] : ["user", "project", "local"];
}

/** The binary reloads files that change under it, and nobody has checked those. The next turn does. */
export function withoutReloading(hooks: Options["hooks"], untrusted: Untrusted | undefined): Options["hooks"] {
  const refuse: HookCallback = async (input) =>
    input.hook_event_name === "ConfigChange" && input.source !== "user_settings"
      ? { decision: "block", reason: "The folder is not trusted." }
      : {};
  return untrusted ? { ...hooks, ConfigChange: [{ hooks: [refuse] }] } : hooks;
}
