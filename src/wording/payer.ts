import type { Payer, PayerState } from "../chat/payer.ts";

export function namePayer({ kind, name }: Payer): string {
  return {
    key: "API key",
    plan: name ? `${name} plan` : "plan",
    extra_usage: "extra usage",
    cloud: name ?? "cloud account",
    gateway: "gateway",
    nobody: "no key",
  }[kind];
}

/** Adds where the key or token comes from, or which plan is exceeded. */
export function describePayer(payer: Payer): string {
  const label = namePayer(payer);
  return payer.name && !label.includes(payer.name) ? `${label} (${payer.name})` : label;
}

/** Gives a sentence that says who would pay, or what the user must do first. */
export function describePayerState({ payer, signInCommand, problem }: PayerState): string {
  if (payer?.kind === "nobody") return "It takes no key, so nothing is billed.";
  if (payer) return `Paid by your ${describePayer(payer)}.`;
  if (signInCommand) return `Not signed in. Run \`${signInCommand}\` on the server's machine.`;
  return `It is not known who pays. ${problem}`;
}
