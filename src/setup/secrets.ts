import { join } from "node:path";
import { parseEnv } from "node:util";
import { codeOf, messageOf } from "../base/errors.ts";
import type { Logger } from "../base/logger.ts";
import type { Config, Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import { readSettingsIn } from "../runtimes/claude/settings.ts";
import { signInVariablesIn } from "../runtimes/claude/sign-in.ts";
import { secretVariables } from "../runtimes/claude/sign-in-variables.ts";
import { databaseUrlOf, passwordsOf } from "../store/postgres/url.ts";
import { Keys, placeholder } from "../text/keys.ts";
import { readConfig } from "./config-file.ts";
import { readText, serviceVariables } from "./data-folder.ts";
import type { ResolvedOptions } from "./options.ts";
import { userSetupOf } from "./user-setup.ts";

type Redact = (text: string) => string;

/** The variables in which each kind of provider usually finds its key. */
export const usualKeyVariables = {
  openai: ["OPENAI_API_KEY"],
  google: ["GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"],
  codex: ["CODEX_API_KEY", "OPENAI_API_KEY"],
  "openai-compatible": [],
} satisfies Record<string, string[]>;

/** Anything shorter is a placeholder, and redacting it would garble ordinary words. */
const shortestKeyChars = 8;

export function keyVariables({ accounts = [], providers = {}, signIn }: Config): string[] {
  const named = [...accounts, ...Object.values(providers)].flatMap(({ apiKeyEnv }) => apiKeyEnv ?? []);
  const own = ["THROUGHLINE_TOKEN", "THROUGHLINE_DATABASE_URL", signIn?.clientSecretEnv ?? []].flat();
  return [...secretVariables, ...own, ...Object.values(usualKeyVariables).flat(), ...named];
}

/**
 * Returns the environment of an agent's commands: the user's own, without our secrets, without what would steer the
 * Claude binary behind our back, and without what `npm start` added, which would mislead npm in the user's project.
 */
export function agentEnvironment(env: Environment, config: Config): Environment {
  const keys = new Set(keyVariables(config));
  if (databaseUrlOf(env)) keys.add("PGPASSWORD");
  const isWithheld = (name: string): boolean => keys.has(name) || /^(THROUGHLINE_|CLAUDE|ANTHROPIC_|npm_)/.test(name);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !isWithheld(name)));
}

/**
 * Returns the secrets of the environment, the token's file and Claude Code's settings, and those of an installed
 * service, which a shell may lack.
 */
function secretsOf({ env, config, dataFolder }: ResolvedOptions): string[] {
  const ofService = parseEnv(readText(join(dataFolder, serviceVariables)) ?? "") as Environment;
  const secrets = [env, ofService].flatMap((variables) => {
    const url = databaseUrlOf(variables);
    const passwords = url ? [...passwordsOf(url), variables.PGPASSWORD] : [];
    return [...keyVariables(config).map((name) => variables[name]), ...passwords];
  });
  const ofClaude = signInVariablesIn(readSettingsIn(userSetupOf(env).claudeFolder));
  secrets.push(...secretVariables.map((name) => ofClaude[name]));
  return [...secrets, readText(join(dataFolder, "token"))].flatMap((secret) => secret?.trim() || []);
}

export function keysOf(resolved: ResolvedOptions): Keys {
  return new Keys(secretsOf(resolved));
}

/** Reads the keys for a backup or a restore, which must also work where config.json is damaged. */
export function keysInFolder(dataFolder: string, env: Environment): readonly string[] {
  let config: Config = {};
  try {
    config = readConfig(dataFolder);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
  }
  return keysOf({ env, config, dataFolder }).values;
}

export function redactor(keys: Keys): Redact {
  return (text) =>
    keys.secrets
      .filter(({ length }) => length >= shortestKeyChars)
      .reduce((rest, secret) => rest.replaceAll(secret, placeholder), keys.redact(text));
}

/** An error may quote a key, and its other fields may hold a whole request, prompt and all. */
export function discreetLogger(log: Logger, redact: Redact): Logger {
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
