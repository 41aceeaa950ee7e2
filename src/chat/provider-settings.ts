import { z } from "zod";
import type { AccountState } from "./account.ts";
import { Dialect, ProviderKind } from "./config.ts";
import { serverNames } from "./known-servers.ts";
import { limits } from "./limits.ts";

const Name = z
  .string()
  .trim()
  .max(limits.providerNameChars)
  .regex(/^[a-z\d][\w.-]*$/i, "Start with a letter or digit, and use only those, dots, dashes and underscores");

const ApiKey = z.string().max(limits.apiKeyChars).meta({ writeOnly: true, description: "No route gives it back." });

const fields = {
  kind: ProviderKind,
  server: z.enum(serverNames).meta({ description: "Which OpenAI-compatible server it is. This gives a default URL." }),
  baseUrl: z.string().max(limits.apiKeyChars),
  apiKey: ApiKey,
  models: z
    .array(z.string().trim().min(1).max(limits.labelChars))
    .max(limits.listedModels)
    .meta({ description: "The models to offer. With none, the provider is asked." }),
  dialect: Dialect,
};

export const NewProvider = z.strictObject(fields).partial().extend({ name: Name });
export type NewProvider = z.infer<typeof NewProvider>;

/** Null takes a value away. */
export const ProviderChanges = z
  .strictObject({
    server: fields.server.nullable(),
    baseUrl: fields.baseUrl.nullable(),
    apiKey: fields.apiKey.nullable(),
    models: fields.models.nullable(),
    dialect: fields.dialect.nullable(),
  })
  .partial();
export type ProviderChanges = z.infer<typeof ProviderChanges>;

/** A provider as its owner sees it. It never holds the key. */
export const ProviderState = z
  .object({
    name: z.string(),
    kind: ProviderKind,
    server: fields.server.nullable(),
    baseUrl: z.string().nullable().meta({ description: "Null means the vendor's own." }),
    models: z.array(z.string()).meta({ description: "The models that were named for it." }),
    dialect: Dialect.nullable(),
    source: z.enum(["settings", "config", "built_in"]),
    overrides: z
      .enum(["config", "built_in"])
      .nullable()
      .meta({ description: "The entry of the same name that applies again once this one is removed." }),
    keySource: z.string().nullable().meta({ description: "`Settings`, or the variable that holds its key." }),
  })
  .meta({ id: "Provider" });
export type ProviderState = z.infer<typeof ProviderState>;

export const NewAccount = z.strictObject({ name: Name, apiKey: ApiKey });
export type NewAccount = z.infer<typeof NewAccount>;

export const AccountChanges = z.strictObject({ apiKey: ApiKey });
export type AccountChanges = z.infer<typeof AccountChanges>;

export const TestOptions = z.strictObject({
  model: z.string().min(1).optional().meta({ description: "The provider's name for it. By default, its cheapest." }),
});
export type TestOptions = z.infer<typeof TestOptions>;

export const TestResult = z
  .object({
    model: z.string().nullable().meta({ description: "Null if no call could be made." }),
    problem: z
      .object({ detail: z.string(), remedy: z.string() })
      .nullable()
      .meta({ description: "Null if it answered." }),
  })
  .meta({ id: "TestResult" });
export type TestResult = z.infer<typeof TestResult>;

/** The providers other than Claude. What is saved here takes precedence over config.json and the environment. */
export interface ProviderSettings {
  list(): Promise<ProviderState[]>;
  add(provider: NewProvider): Promise<ProviderState>;
  /** A provider that has a key takes another URL only together with `apiKey`. */
  change(name: string, changes: ProviderChanges): Promise<ProviderState>;
  remove(name: string): Promise<void>;
  /** Makes one short request, which the provider may bill. */
  test(name: string, options?: TestOptions): Promise<TestResult>;
}

/** Manages Claude's accounts, as `ProviderSettings` does the other providers. */
export interface AccountSettings {
  add(account: NewAccount): Promise<AccountState>;
  change(name: string, changes: AccountChanges): Promise<AccountState>;
  remove(name: string): Promise<void>;
  /** A test that passes also ends the account's block. */
  test(name: string, options?: TestOptions): Promise<TestResult>;
}
