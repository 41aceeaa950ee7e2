import { digest } from "../base/digest.ts";
import type { PlanInput } from "../continuity/planner.ts";
import type { TurnRow } from "../store/turns.ts";
import type { Agent } from "./agent.ts";
import type { Venue } from "./attempt.ts";
import { type LeadIn, readLeadIn } from "./lead-in.ts";
import type { Services } from "./services.ts";
import { readSituation } from "./situation.ts";
import type { Standby } from "./standby.ts";

/** All that decides how an attempt starts. */
export interface Forecast {
  venue: Venue;
  input: PlanInput;
  leadIn: LeadIn;
}

interface Request {
  venue: Venue;
  agent: Agent | null;
  standby: Standby | null;
  /** Absent for a turn that has yet to be sent. */
  turn?: Pick<TurnRow, "model" | "startedAt" | "baseId">;
  rejected?: PlanInput["rejected"];
}

/**
 * A standby serves only the very start that it was made for, and is closed here if anything has changed. So a turn
 * reports the same kind and reason, and sends the model the same bytes, with one or without.
 */
export async function readForecast(services: Services, request: Request): Promise<Forecast> {
  const { venue, agent, standby, rejected = null } = request;
  const { turn = { model: venue.model.id, startedAt: null, baseId: null } } = request;
  const leadIn = turn.startedAt
    ? []
    : await readLeadIn(services.store.db, venue.context, services.hooks, venue.untrusted);
  const facts = { ...venue, turn, agent, rejected };
  if (standby?.isUsable) {
    const { forecast } = standby;
    // The process has read the transcript, so a long one need not be checked again.
    const input = await readSituation(services, { ...facts, transcript: forecast.input.transcript });
    const isSame = digestOf(forecast) === digestOf({ venue, input, leadIn });
    if (isSame && (await standby.isWhole())) return { venue, input, leadIn: forecast.leadIn };
  }
  await standby?.closeAgent();
  return { venue, input: await readSituation(services, facts), leadIn };
}

function digestOf({ venue: { context }, input, leadIn }: Forecast): string {
  const { chat, project, permissions } = context;
  const messages = leadIn.map(({ message }) => message);
  return digest(input, chat.headId, messages, project.id, permissions, project.allowRules, project.denyRules);
}
