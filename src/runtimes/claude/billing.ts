import type { AccountInfo, SDKRateLimitInfo } from "@anthropic-ai/claude-agent-sdk/core";
import type { BillingReport, Payer, PlanLimit } from "../../chat/payer.ts";

const cloudNames: Record<string, string> = {
  bedrock: "Amazon Bedrock",
  mantle: "Amazon Bedrock",
  vertex: "Google Vertex AI",
  foundry: "Microsoft Foundry",
  anthropicAws: "Claude Platform on AWS",
  anthropicGoogleCloud: "Claude Platform on Google Cloud",
};

type Report = Omit<AccountInfo, "apiProvider"> & { apiProvider?: string };

/** Reads the binary's report on its account. `keySource` names where the key that we gave it came from. */
export function payerOf(report: Report, keySource = "ANTHROPIC_API_KEY"): Payer | null {
  const { apiProvider = "firstParty", tokenSource = "none", apiKeySource = "none", subscriptionType } = report;
  if (apiProvider === "gateway") return { kind: "gateway", name: null };
  if (apiProvider !== "firstParty") return { kind: "cloud", name: cloudNames[apiProvider] ?? apiProvider };
  if (tokenSource === "ANTHROPIC_AUTH_TOKEN") return { kind: "gateway", name: tokenSource };
  if (apiKeySource === "ANTHROPIC_API_KEY") return { kind: "key", name: keySource };
  if (apiKeySource === "apiKeyHelper" || tokenSource === "apiKeyHelper") return { kind: "key", name: "apiKeyHelper" };
  if (subscriptionType) return { kind: "plan", name: subscriptionType === "Claude API" ? "Claude" : subscriptionType };
  if (apiKeySource !== "none") return { kind: "key", name: "the Console login" };
  if (tokenSource === "none") return null;
  return /OAUTH|claude\.ai/.test(tokenSource) ? { kind: "plan", name: "Claude" } : { kind: "key", name: tokenSource };
}

/** The binary sends each window's use too, though the SDK's types leave that out. A test pins it. */
type RateLimitInfo = SDKRateLimitInfo & {
  unifiedWindows?: Record<string, { utilization?: number; resetsAt?: number }>;
};

const states = { allowed: "ok", allowed_warning: "near", rejected: "reached" } as const;

/** The status is that of the one limit which the report names. */
export function billingOf(info: RateLimitInfo, payer: Payer | null): BillingReport {
  const { rateLimitType: named, unifiedWindows: windows = {} } = info;
  const ids = [...new Set([...Object.keys(windows), ...(named ? [named] : [])])].filter((id) => id !== "overage");
  const limits = ids.map((id): PlanLimit => {
    const { utilization, resetsAt } = { ...(id === named && info), ...windows[id] };
    const family = /_(opus|sonnet)$/.exec(id)?.[1];
    return {
      id,
      windowMinutes: id === "five_hour" ? 5 * 60 : id.startsWith("seven_day") ? 7 * 24 * 60 : null,
      model: family ? family.replace(/^./, (first) => first.toUpperCase()) : null,
      usedShare: utilization === undefined ? null : Math.min(1, utilization),
      state: id === named ? states[info.status] : (utilization ?? 0) >= 1 ? "reached" : "ok",
      resetsAt: resetsAt ? new Date(resetsAt * 1000).toISOString() : null,
    };
  });
  if (payer?.kind !== "plan") return { limits };
  return { limits, payer: { ...payer, kind: info.isUsingOverage ? "extra_usage" : "plan" } };
}
