import { assumedPrices } from "../../chat/model-table.ts";
import { Problem } from "../../chat/problem.ts";
import type { SelfDriving } from "../../chat/self-driving.ts";
import { findChild, readChildren } from "../../store/automation/children.ts";
import { countAskedTurns } from "../../store/automation/root-runs.ts";
import type { Database } from "../../store/schema/tables.ts";
import { findSpend, readSpend } from "../../store/spending.ts";
import { describeReading, type Meter } from "../budgets/meters.ts";

function overCap(detail: string): Problem {
  return new Problem("too_many", detail, "Finish with what there is, and tell the user, who can raise the cap.");
}

/** Gives the depth of the child. */
export async function requireRoomForChild(
  db: Database,
  { maxDepth, maxChildren }: SelfDriving,
  parentId: string,
  rootRunId: string,
): Promise<number> {
  const depth = ((await findChild(db, parentId))?.depth ?? 0) + 1;
  if (depth > maxDepth) throw overCap(`A child of this chat would be at depth ${depth}, and the cap is ${maxDepth}.`);
  const siblings = (await readChildren(db, parentId)).filter((child) => child.errandId === rootRunId);
  if (siblings.length >= maxChildren) throw overCap(`This chat has reached the cap of ${maxChildren} children.`);
  return depth;
}

/** Every exchange between agents starts with a turn that one of them asked for, so this is what ends a ping-pong. */
export async function requireRoomForTurn(db: Database, caps: SelfDriving, rootRunId: string): Promise<void> {
  if ((await countAskedTurns(db, rootRunId)) >= caps.maxTurns) {
    throw overCap(`The agents have reached the cap of ${caps.maxTurns} messages and wake-ups with nobody else's word.`);
  }
  for (const meter of await rootRunMeters(db, caps, rootRunId)) {
    const totalUsd = (await readSpend(db, meter.shared.turns)) + (meter.shared.extraUsd ?? 0);
    if (totalUsd >= meter.limitUsd) throw overCap(describeReading(meter, totalUsd));
  }
}

/** A turn with a budget of its own, such as a trigger's, cannot get round it by handing its work to children. */
export async function rootRunMeters(
  db: Database,
  { maxUsd }: SelfDriving,
  rootRunId: string,
): Promise<Required<Meter>[]> {
  const shared = { turns: { errandId: rootRunId }, id: `root run ${rootRunId}`, occasion: "" };
  const remedy = "Raise it in the project's self-driving settings, or tell the agent to go on.";
  // Nobody has to set this cap, so it must not bar a model that has no price.
  const cap = {
    name: "The self-driving cap",
    limitUsd: maxUsd,
    remedy,
    shared: { ...shared, turns: { errandId: rootRunId, assumedPrices } },
  };
  const first = await findSpend(db, rootRunId);
  if (!first?.budgetUsd) return [cap];
  return [
    cap,
    {
      name: "The first turn's own budget",
      limitUsd: first.budgetUsd,
      remedy: "Raise the budget of whatever started it.",
      shared: { ...shared, id: `first ${rootRunId}`, extraUsd: first.costUsd },
    },
  ];
}
