import type { Starter } from "../chat/starter.ts";

const senders: Record<Starter["kind"], (label: string) => string> = {
  trigger: (label) => `the trigger “${label}”`,
  curator: () => "the curator",
  token: (label) => `the token “${label}”`,
  parent: (label) => `the parent chat “${label}”`,
  child: (label) => `a result of the child chat “${label}”`,
  wake_up: () => "the agent’s own wake-up",
  host: () => "a program that embeds Throughline",
};

export function describeStarter({ kind, label }: Starter): string {
  return `Started by ${senders[kind](label)}`;
}
