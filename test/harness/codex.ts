import { dirname } from "node:path";
import { codexFolder } from "../../scripts/install-codex.mjs";
import { install } from "./index.ts";

/** Like all of Codex's newer models, it calls its tools from within a script. */
export const codex = "codex/gpt-6.2-sol";
/** It calls them one by one. */
export const olderCodex = "codex/gpt-5.5";
export const codexKey = "dummy-key-for-codex";

/** An installation with the real Codex on its path, as the default model. */
export function installWithCodex({ config, env, ...options } = {}) {
  return install({
    ...options,
    env: { PATH: `${codexFolder}:${dirname(process.execPath)}:/usr/bin:/bin`, OPENAI_API_KEY: codexKey, ...env },
    config: (url) => ({
      defaultModel: codex,
      providers: { codex: { kind: "codex", baseUrl: `${url}/v1` }, openai: { kind: "openai", baseUrl: `${url}/v1` } },
      ...config,
    }),
  });
}

/** A reply that calls one of Codex's tools from a script, and shows the model the result. */
export function script(tool, input) {
  return { toolCalls: [{ name: "exec", input: `text(await tools.${tool}(${JSON.stringify(input)}))` }] };
}

export const command = (cmd, more = {}) => script("exec_command", { cmd, ...more });

export const patch = (body) => script("apply_patch", `*** Begin Patch\n${body}\n*** End Patch`);
