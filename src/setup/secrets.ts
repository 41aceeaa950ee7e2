import type { Config, Environment } from "../chat/config.ts";
import { codeOf, messageOf } from "../chat/problem.ts";
import type { Logger } from "../engine/services.ts";

/** The variables in which each kind of provider usually finds its key. */
export const usualKeyVariables = {
  openai: ["OPENAI_API_KEY"],
  google: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"],
  "openai-compatible": [],
} satisfies Record<string, string[]>;

/** Anything shorter is a placeholder, and blanking it out would garble ordinary words. */
const shortestKeyChars = 8;

export function keyVariables({ accounts = [], providers = {}, signIn }: Config): string[] {
  const named = [...accounts, ...Object.values(providers)].flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const own = ["THROUGHLINE_TOKEN", "THROUGHLINE_DATABASE_URL", signIn?.clientSecretEnv ?? []].flat();
  return ["ANTHROPIC_API_KEY", ...own, ...Object.values(usualKeyVariables).flat(), ...named];
}

/**
 * The environment of an agent's commands: the user's own, without our secrets, without what would steer the Claude
 * binary behind our back, and without what `npm start` added, which would mislead npm in the user's project.
 */
export function agentEnvironment(env: Environment, config: Config): Environment {
  const keys = new Set(keyVariables(config));
  const isWithheld = (name: string): boolean => keys.has(name) || /^(THROUGHLINE_|CLAUDE|ANTHROPIC_|npm_)/.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isWithheld(name)));
}

export function redactor(env: Environment, config: Config): (text: string) => string {
  const keys = keyVariables(config).flatMap((name) => env[name]?.trim() ?? []);
  const secrets = keys.filter((key) => key.length >= shortestKeyChars);
  return (text) => secrets.reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
}

/** An error may quote a key, and its other fields may hold a whole request, prompt and all. */
export function discreetLogger(log: Logger, redact: (text: string) => string): Logger {
  const outline = (err: unknown): object => ({
    message: redact(messageOf(err)),
    code: codeOf(err),
    stack: err instanceof Error ? redact(err.stack ?? "") : undefined,
  });
  return {
    info: (fields, message) => log.info(fields, message),
    error: (fields, message) => log.error("err" in fields ? { ...fields, err: outline(fields.err) } : fields, message),
  };
}
