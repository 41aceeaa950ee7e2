import type { Environment } from "../../chat/config.ts";

/** These hold a credential with which the binary signs in. */
export const secretVariables: readonly string[] = [
  "ANTHROPIC_API_KEY",
  "ANTHROPIC_AUTH_TOKEN",
  "ANTHROPIC_AWS_API_KEY",
  "ANTHROPIC_CUSTOM_HEADERS",
  "ANTHROPIC_FOUNDRY_API_KEY",
  "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
  "ANTHROPIC_IDENTITY_TOKEN",
  "AWS_BEARER_TOKEN_BEDROCK",
  "CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",
  "CLAUDE_CODE_OAUTH_REFRESH_TOKEN",
  "CLAUDE_CODE_OAUTH_TOKEN",
];

const clouds: Record<string, string> = {
  CLAUDE_CODE_USE_BEDROCK: "bedrock",
  CLAUDE_CODE_USE_FOUNDRY: "foundry",
  CLAUDE_CODE_USE_ANTHROPIC_AWS: "anthropicAws",
  CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD: "anthropicGoogleCloud",
  CLAUDE_CODE_USE_MANTLE: "mantle",
  CLAUDE_CODE_USE_VERTEX: "vertex",
};

/** Gives the binary's name for the cloud that these variables switch on. */
export function cloudOf(env: Environment): string | undefined {
  return Object.entries(clouds).find(([name]) => /^(1|true|yes|on)$/i.test(env[name]?.trim() ?? ""))?.[1];
}

/** Such a variable says how the API is reached, whichever account is used. */
export function isConnectionVariable(name: string): boolean {
  return /^(ANTHROPIC_(BASE_URL|CUSTOM_HEADERS)$|CLAUDE_CODE_(CLIENT_(CERT|KEY)|CERT_STORE))/.test(name);
}

/** Such a variable tells the binary where its requests go, or who pays for them. */
export function isSignInVariable(name: string): boolean {
  if (name === "ANTHROPIC_MODEL" || name.endsWith("_FILE_DESCRIPTOR")) return false;
  const isOwn = /^(ANTHROPIC_|CLAUDE_CODE_(OAUTH_|SKIP_\w+_AUTH$|USE_GATEWAY$|API_KEY_HELPER_))/.test(name);
  return isOwn || Object.hasOwn(clouds, name) || secretVariables.includes(name) || isConnectionVariable(name);
}

/** The clouds' own libraries read such a variable, and so may any command of the agent. */
export function isCloudVariable(name: string): boolean {
  return /^(AWS_|AZURE_|CLOUD_ML_|CLOUDSDK_|GCLOUD_|GOOGLE_(APPLICATION|CLOUD)_|VERTEX_)/.test(name);
}

/** Gives the variables that have a value and whose names pass the test. */
export function pickVariables(env: unknown, wants: (name: string) => boolean): Record<string, string> {
  const pairs = Object.entries(Object(env)).filter(([name, value]) => wants(name) && (value ?? "") !== "");
  return Object.fromEntries(pairs.map(([name, value]) => [name, String(value)]));
}
