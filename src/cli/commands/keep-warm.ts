import { type Command, InvalidArgumentError } from "commander";
import { unwrap } from "../../server/client.ts";
import { formatCost } from "../../wording/amounts.ts";
import { type Connection, connected } from "../connection.ts";
import { findChat } from "../lookup.ts";
import { localTime } from "../output.ts";

export function addKeepWarmCommand(program: Command): void {
  program
    .command("keep-warm <chat>")
    .description("keep a chat's cache warm for a time, or show until when it holds")
    .argument("[time]", "minutes or hours, as in 45, 45m or 2h; off ends it", readMinutes)
    .action(connected(keepWarm));
}

function readMinutes(value: string): number | "off" {
  if (value === "off") return value;
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?(m|min|h)?$/i.exec(value.trim()) ?? [];
  if (!Number(amount)) throw new InvalidArgumentError("Give minutes or hours, as in 45m or 2h, or off.");
  return Number(amount) * (unit?.toLowerCase() === "h" ? 60 : 1);
}

async function keepWarm({ api, report }: Connection, name: string, minutes?: number | "off"): Promise<void> {
  const param = { id: (await findChat(api, name)).id };
  const route = api.chats[":id"]["keep-warm"];
  const kept = await (minutes === undefined
    ? unwrap(route.$get({ param }))
    : unwrap(minutes === "off" ? route.$delete({ param }) : route.$put({ param, json: { minutes } })));
  const { until, holdsUntil, estimatedCostUsd } = kept;
  const cost = holdsUntil ? `, for about ${formatCost(estimatedCostUsd)}` : " from the next turn on";
  const lines = [
    holdsUntil ? `The cache holds until ${localTime(holdsUntil)}.` : "There is no cache that could be kept.",
    until && `While the server runs, it is kept warm until ${localTime(until)}${cost}.`,
  ];
  report(kept, lines.filter(Boolean).join(" "));
}
