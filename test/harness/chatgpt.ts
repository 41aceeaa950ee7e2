import { stringify } from "smol-toml";
import { codex, installWithCodex } from "./codex.ts";

/**
 * An installation with no key and no config.json's provider, whose home has a dummy ChatGPT sign-in for the real Codex.
 * `t.configureCodex(settings)` writes its config.toml. Each address leads to the scripted API, and so does the proxy,
 * which refuses to tunnel, so no request can leave the machine.
 */
export async function installWithChatgpt({ env, config, expiresAt } = {}) {
  const t = await installWithCodex({
    server: "none",
    env: { OPENAI_API_KEY: undefined, ...env },
    config: { defaultModel: codex, providers: undefined, ...config },
  });
  const { url } = t.api;
  Object.assign(t.env, {
    CODEX_REFRESH_TOKEN_URL_OVERRIDE: `${url}/oauth/token`,
    HTTPS_PROXY: url,
    NO_PROXY: "localhost,127.0.0.1",
  });
  const codexFolder = t.folder({ "auth.json": t.api.chatgpt.login(expiresAt) }, "home/.codex");
  // On one origin, Codex would move model requests to the workspace's own, which has to be https.
  const addresses = {
    chatgpt_base_url: `${url.replace("127.0.0.1", "localhost")}/backend-api`,
    openai_base_url: `${url}/backend-api/codex`,
  };
  const configureCodex = (settings = {}) =>
    t.folder({ "config.toml": stringify({ ...addresses, ...settings }) }, codexFolder);
  configureCodex();
  await t.start("inside");
  return Object.assign(t, { codexFolder, configureCodex });
}
