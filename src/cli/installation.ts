import { join } from "node:path";
import type { DataLocation } from "../operations/backups.ts";
import { dataFolderOf } from "../setup/data-folder.ts";
import { databaseUrlOf } from "../store/postgres/url.ts";
import type { ThroughlineOptions } from "../throughline.ts";

export interface GlobalOptions {
  demo?: boolean;
  json?: boolean;
}

export const demoNotice = "Demo: replies come from a script, not from a model. Its tools are real.";

export function dataFolderFor({ demo }: GlobalOptions): string {
  const folder = dataFolderOf(process.env);
  return demo ? join(folder, "demo") : folder;
}

export function dataLocationFor(global: GlobalOptions): DataLocation {
  return { dataFolder: dataFolderFor(global), databaseUrl: global.demo ? undefined : databaseUrlOf(process.env) };
}

/**
 * Returns the options to open Throughline with. The demo gets a scripted API, and no real key, database or config.json.
 */
export async function prepareInstallation(
  global: GlobalOptions,
): Promise<{ options: ThroughlineOptions; close(): Promise<void> }> {
  const dataFolder = dataFolderFor(global);
  if (!global.demo) return { options: { dataFolder }, close: async () => {} };

  const { demoScript, startScriptedApi } = await import("../testing/index.ts");
  const api = await startScriptedApi({
    script: demoScript,
    record: false,
    // An empty list leaves the built-in models as they are, while a missing one would be logged as a failure.
    models: { claude: [] },
    cacheFile: join(dataFolder, "scripted-cache.json"),
  });
  const withoutKeys = Object.entries(process.env).filter(([name]) => !/_API_KEY$|_(BASE|DATABASE)_URL$/.test(name));
  const env = {
    ...Object.fromEntries(withoutKeys),
    ANTHROPIC_API_KEY: "demo",
    ANTHROPIC_BASE_URL: api.url,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    NO_PROXY: [process.env.NO_PROXY, "127.0.0.1"].filter(Boolean).join(),
  };
  const other = { kind: "openai-compatible" as const, baseUrl: `${api.url}/v1`, models: ["scripted"] };
  return { options: { dataFolder, env, config: { providers: { other } }, demo: true }, close: api.close };
}
