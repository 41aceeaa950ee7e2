import { z } from "zod";
import { dialects, providerKinds, serverNames } from "./known-servers.ts";
import { Prices } from "./model.ts";

const Name = z.string().regex(/^[\w.-]+$/, "Use only letters, digits, dots, dashes and underscores");
const VariableName = z.string().regex(/^[A-Za-z_]\w*$/, "Give the name of an environment variable, not the key itself");

const AccountConfig = z
  .strictObject({
    name: z.string().min(1),
    apiKeyEnv: VariableName.optional(),
    configDir: z.string().min(1).optional(),
  })
  .refine((account) => account.apiKeyEnv ?? account.configDir, "Give apiKeyEnv or configDir");

export const ProviderKind = z.enum(providerKinds);
export const Dialect = z.enum(dialects);

const ProviderConfig = z
  .strictObject({
    kind: ProviderKind,
    /** Which OpenAI-compatible server it is, where that has ways of its own. */
    server: z.enum(serverNames).optional(),
    baseUrl: z.url({ protocol: /^https?$/, error: "Give a URL that starts with http:// or https://" }).optional(),
    apiKeyEnv: VariableName.optional(),
    models: z.array(z.string().min(1)).optional(),
    dialect: Dialect.optional(),
  })
  .refine((provider) => provider.kind !== "openai-compatible" || provider.baseUrl || provider.server, {
    path: ["baseUrl"],
    error: "An openai-compatible provider needs one",
  })
  .refine((provider) => provider.kind === "openai-compatible" || !provider.server, {
    path: ["server"],
    error: "Only an openai-compatible provider takes one",
  });
export type ProviderConfig = z.infer<typeof ProviderConfig>;

const ModelOverrides = z.strictObject({
  contextTokens: z.int().positive().optional(),
  vision: z.boolean().optional(),
  prices: Prices.optional(),
  thinkingLevels: z.array(z.enum(["none", "minimal", "low", "medium", "high", "xhigh", "max"])).optional(),
  thinkingBudget: z.boolean().optional(),
  retired: z.boolean().optional(),
});

const SignInConfig = z.strictObject({
  issuer: z.url({ protocol: /^https?$/ }).regex(/^https:|^http:\/\/(localhost|127\.0\.0\.1)[:/]/, "Give an https URL"),
  clientId: z.string().min(1),
  clientSecretEnv: VariableName.optional(),
  allowedUsers: z.array(z.string().trim().min(1)).min(1, "Name at least one, by email address or as sub:ID"),
});
export type SignInConfig = z.infer<typeof SignInConfig>;

/** Node's timers overflow after 24 days. */
const Seconds = z.number().positive().max(2_000_000);

/** The shape of config.json. */
export const Config = z.strictObject({
  accounts: z
    .array(AccountConfig)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, "Give each account a name of its own")
    .optional(),
  providers: z
    .record(Name, ProviderConfig)
    .refine((all) => !("claude" in all), "The name claude is taken by the built-in provider")
    .optional(),
  models: z.record(z.string().regex(/.\/./, "A model id is provider/model"), ModelOverrides).optional(),
  defaultModel: z.string().optional(),
  publicUrl: z.url({ protocol: /^https?$/, error: "Give a URL that starts with http:// or https://" }).optional(),
  allowedHosts: z.array(z.string().regex(/^[\w.-]+$/, "Give a host name, with no scheme or port")).optional(),
  signIn: SignInConfig.optional(),
  sandboxReadable: z.array(z.string().regex(/^~?\//, "Give a path that starts with / or ~/")).optional(),
  drainSeconds: z.number().min(0).max(2_000_000).optional(),
  cluster: z
    .strictObject({
      leaseSeconds: z.number().min(1).max(3600).optional(),
      sharedFolder: z.string().regex(/^~?\//, "Give a path that starts with / or ~/").optional(),
    })
    .optional(),
  retry: z
    .strictObject({
      maxRetries: z.int().min(0).max(100).optional(),
      firstPauseSeconds: z.number().positive().max(30).optional(),
    })
    .optional(),
  pool: z
    .strictObject({
      maxProcesses: z.int().positive().optional(),
      idleSeconds: Seconds.optional(),
      firstEventSeconds: Seconds.optional(),
    })
    .optional(),
});
export type Config = z.infer<typeof Config>;

export type Environment = Readonly<Record<string, string | undefined>>;
