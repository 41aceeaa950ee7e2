import type { ProviderState } from "../chat/provider-settings.ts";

export function describeSource({ source, overrides }: Pick<ProviderState, "source" | "overrides">): string {
  if (source === "settings") return overrides === "config" ? "Settings, in place of config.json" : "Settings";
  return source === "config" ? "config.json" : "built in";
}
