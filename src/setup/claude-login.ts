import { join } from "node:path";
import type { ConfiguredAccount } from "../providers/accounts.ts";
import type { LoginConfig } from "../runtimes/claude/config.ts";
import { loginStampOf } from "../runtimes/claude/sign-in.ts";
import { isKnownSignedOut } from "../runtimes/claude/sign-in-state.ts";
import type { ResolvedOptions } from "./options.ts";
import { userSetupOf } from "./user-setup.ts";

export function loginConfigOf({ env, dataFolder }: ResolvedOptions): LoginConfig {
  return { configFolder: join(dataFolder, "claude"), user: userSetupOf(env), upstream: { env } };
}

/** Adds what tells of an account's login. The demo must never reach the user's own gateway or cloud. */
export function withLogin(resolved: ResolvedOptions, given: ConfiguredAccount): ConfiguredAccount {
  const config = loginConfigOf(resolved);
  const isImplicit = given.name === "default" && !resolved.config.accounts?.length;
  const account = { ...given, usesUserLogin: isImplicit && !resolved.demo };
  return {
    ...account,
    loginStamp: () => loginStampOf(config, account),
    isSignedOut: () => isKnownSignedOut(config, account),
  };
}
