import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { credentialOf } from "./credential.ts";

function chosen(files, config = {}, isSandboxed = false) {
  const userFolder = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(userFolder, { recursive: true }));
  for (const [name, text] of Object.entries(files)) writeFileSync(join(userFolder, name), text);
  try {
    const { kind, baseUrl, apiKey } = credentialOf({ name: "codex", env: {}, userFolder, ...config }, isSandboxed);
    return [kind, apiKey, baseUrl].filter(Boolean).join(" ");
  } catch ({ detail, remedy }) {
    return `${detail} ${remedy}`;
  }
}

const login = { "auth.json": "" };
const keyring = { "config.toml": '\uFEFFcli_auth_credentials_store = "keyring"\r\n' };
const own = (lines) => ({
  ...login,
  "config.toml": `model_provider = "a"\n[model_providers.a]\nbase_url = "http://a.invalid"\n${lines}`,
});
const builtIn = (name) => ({ ...login, "config.toml": `model_provider = "${name}"` });
const openaiKey = { apiKey: "k", keyName: "OPENAI_API_KEY" };
const onKey = "key k https://api.openai.com/v1";

test.each([
  ["a login beats OPENAI_API_KEY", [login, openaiKey], "login"],
  ["CODEX_API_KEY beats a login", [login, { apiKey: "k", keyName: "CODEX_API_KEY" }], onKey],
  ["a key keeps its gateway", [login, { ...openaiKey, baseUrl: "http://g.invalid" }], "key k http://g.invalid"],
  ["a login never goes to OPENAI_BASE_URL", [login, { baseUrl: "http://g.invalid" }], "login"],
  ["a sandbox takes the key", [login, openaiKey, true], onKey],
  ["a keyring leaves the key in use", [keyring, openaiKey], onKey],
  ["a keyring alone names the setting", [keyring], /keyring.*cli_auth_credentials_store = "file".*codex login/],
  ["a moved home is in the command", [{}, { env: { CODEX_HOME: "x" } }], /Run `CODEX_HOME=\S+ codex login`/],
  ["the user's provider gets no other key", [own(""), openaiKey], "key http://a.invalid"],
  ["the user's provider may ask for the login", [own("requires_openai_auth = true")], "login http://a.invalid"],
  ["a local provider never falls to the login", [builtIn("ollama")], "key http://localhost:11434/v1"],
  ["nor does one that we cannot run", [builtIn("amazon-bedrock")], /"amazon-bedrock".*CODEX_API_KEY/],
  ["OpenAI's own provider has the login", [builtIn("openai")], "login"],
  ["the user's provider names its missing key", [own('env_key = "A_KEY"')], /A_KEY, which is not set/],
])("%s", (_name, args, expected) => {
  expect(chosen(...args)).toEqual(typeof expected === "string" ? expected : expect.stringMatching(expected));
});
