import { messageOf } from "../../base/errors.ts";
import type { BillingReport, Payer, PlanLimit } from "../../chat/payer.ts";
import { detailOf, type Failure, FailureError } from "../failure.ts";
import type { AppServer } from "./app-server.ts";
import { type LaunchConfig, signInCommandOf } from "./credential.ts";
import type { Account, RateLimits } from "./protocol.ts";

/** Gives a new process its key, or has it check its login. Rejects with a `FailureError`. */
async function authenticate(server: AppServer, config: LaunchConfig): Promise<Payer> {
  const { credential } = config;
  if (credential.kind === "key") {
    // The key goes through the pipe, so that the agent's commands do not inherit the key.
    const { apiKey, payer } = credential;
    if (apiKey) await server.request("account/login/start", { type: "apiKey", apiKey });
    return payer;
  }
  const { account } = await server.request<{ account: Account | null }>("account/read", {}).catch((error) => {
    if (error instanceof FailureError) throw error;
    const detail = detailOf(messageOf(error));
    throw new FailureError(aboutLogin.test(detail) ? refusedLogin(config, detail) : { kind: "connection", detail });
  });
  if (!account) throw new FailureError(refusedLogin(config, `Codex finds no valid sign-in in ${credential.file}`));
  if (account.type !== "chatgpt") return { kind: "key", name: "Codex's own login" };
  return { kind: "plan", name: `ChatGPT ${planNames.find(([type]) => type.test(account.planType))?.[1] ?? ""}`.trim() };
}

const aboutLogin = /token could not be refreshed|unauthorized|authentication failed|workspace missing/i;

const planNames: [RegExp, string][] = [
  [/^free$/, "Free"],
  [/^go$/, "Go"],
  [/^plus$/, "Plus"],
  [/^pro/, "Pro"],
  [/^team$|^self_serve_business/, "Business"],
  [/^business$|^ent/, "Enterprise"],
  [/^edu/, "Edu"],
];

function refusedLogin(config: LaunchConfig, detail: string): Failure {
  return { kind: "login", detail, remedy: `Run \`${signInCommandOf(config)}\`, and retry.` };
}

/** Follows who pays for one process's requests. */
export class Billing {
  private payer: Payer | undefined;
  private readonly limits = new Map<string, PlanLimit>();

  constructor(private readonly config: LaunchConfig) {}

  async start(server: AppServer): Promise<{ payer: Payer }> {
    this.payer = await authenticate(server, this.config);
    return { payer: this.payer };
  }

  /** Gives null unless a plan pays, since Codex sends an empty report for a key too. */
  update({ limitId, limitName, primary, secondary, credits }: RateLimits): BillingReport | null {
    if (this.payer?.kind !== "plan") return null;
    const bucket = limitId ?? "codex";
    const limits = Object.entries({ primary, secondary }).flatMap(([name, window]): PlanLimit | [] => {
      if (!window) return [];
      const { usedPercent, windowDurationMins, resetsAt } = window;
      return {
        id: `${bucket}:${name}`,
        windowMinutes: windowDurationMins,
        model: bucket === "codex" ? null : (limitName ?? bucket),
        usedShare: Math.min(usedPercent / 100, 1),
        state: usedPercent >= 100 ? "reached" : "ok",
        resetsAt: resetsAt === null ? null : new Date(resetsAt * 1000).toISOString(),
      };
    });
    for (const limit of limits) this.limits.set(limit.id, limit);
    if (bucket !== "codex") return { limits };
    const isOnCredits = credits?.hasCredits && limits.some(({ state }) => state === "reached");
    return { payer: isOnCredits ? { ...this.payer, kind: "extra_usage" } : this.payer, limits };
  }

  /** Codex has one name for a plan that is used up and a key without credit, and one for a bad key and a bad login. */
  explain(failure: Failure): Failure {
    if (this.config.credential.kind === "key") return failure;
    const { kind, detail } = failure;
    if (kind === "authentication" || /token could not be refreshed/.test(detail))
      return refusedLogin(this.config, detail);
    if (kind !== "billing" || this.payer?.kind !== "plan" || !/usage limit/i.test(detail)) return failure;
    const resets = [...this.limits.values()].flatMap(({ state, resetsAt }) =>
      state === "reached" && resetsAt ? Date.parse(resetsAt) - Date.now() : [],
    );
    return { kind: "limit", detail, ...(resets.length > 0 && { retryAfterMs: Math.max(0, ...resets) }) };
  }
}
