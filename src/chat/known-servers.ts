export const providerKinds = ["openai-compatible", "openai", "google", "codex"] as const;

/** These are for an OpenAI-compatible server that refuses histories which OpenAI accepts. */
export const dialects = ["openai", "mistral", "deepseek", "groq", "alternating"] as const;

export const serverNames = ["openrouter", "ollama", "lmstudio", "llamacpp"] as const;
export type ServerName = (typeof serverNames)[number];

/** The OpenAI-compatible servers that need no more than their name, at the addresses that their manuals give. */
export const knownServers: Record<ServerName, { label: string; baseUrl: string; needsKey: boolean }> = {
  openrouter: { label: "OpenRouter", baseUrl: "https://openrouter.ai/api/v1", needsKey: true },
  ollama: { label: "Ollama", baseUrl: "http://127.0.0.1:11434/v1", needsKey: false },
  lmstudio: { label: "LM Studio", baseUrl: "http://127.0.0.1:1234/v1", needsKey: false },
  llamacpp: { label: "llama.cpp", baseUrl: "http://127.0.0.1:8080/v1", needsKey: false },
};

/** Only a host name or a port of its own gives a server away. Many programs listen on 1234 and on 8080. */
export function serverAt(baseUrl: string): ServerName | undefined {
  const { hostname, port } = new URL(baseUrl);
  return /(^|\.)openrouter\.ai$/.test(hostname) ? "openrouter" : port === "11434" ? "ollama" : undefined;
}

/** The source of a key that was saved through the web app, the CLI or the API. */
export const inSettings = "Settings";
