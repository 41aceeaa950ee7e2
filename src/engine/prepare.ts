import { isDeepStrictEqual } from "node:util";
import type { Entry } from "../chat/entry.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { plan as planFor } from "../continuity/planner.ts";
import { readBindings } from "../store/bindings.ts";
import { readBranch } from "../store/entries.ts";
import { now } from "../store/schema/tables.ts";
import type { AgentSlot } from "./agent-slot.ts";
import { sessionFor, type Venue } from "./attempt.ts";
import { sourceOf, startOf } from "./drive.ts";
import { requireFolder } from "./folders.ts";
import { type Forecast, readForecast } from "./forecast.ts";
import type { Services } from "./services.ts";
import { readChatContext } from "./setting.ts";
import { Standby } from "./standby.ts";
import { checkTrust } from "./trust.ts";

/** Starts the process that the chat's next turn would start, or keeps the one that waits for it. Between turns only. */
export async function prepareAgent(services: Services, slot: AgentSlot, chatId: string): Promise<void> {
  if (slot.agent?.runtime.capabilities.process) return;
  try {
    const venue = await venueOfNextTurn(services, chatId);
    if (!venue) return await slot.standby?.closeAgent();
    const forecast = await readForecast(services, { venue, standby: slot.standby, agent: null });
    if (slot.standby?.isUsable) services.pools.processes.renew(slot.standby, limits.prewarmedIdleMs);
    else await startStandby(services, slot, forecast);
  } catch (err) {
    // What stands in the way is the turn's to report.
    if (!(err instanceof Problem)) services.log.error({ err, chatId }, "could not prepare an agent");
  }
}

/** Its hooks and MCP servers run, so a standby does not outlive a change to its project, such as a new sandbox. */
export async function tendStandby({ store }: Services, { standby }: AgentSlot): Promise<void> {
  if (!standby) return;
  const before = standby.forecast.venue.context;
  const { chat, project } = await readChatContext(store.db, before.chat.id);
  if (chat.archived || !isDeepStrictEqual(project, before.project)) await standby.closeAgent();
}

/** Null where that turn would start no process now. */
async function venueOfNextTurn(services: Services, chatId: string): Promise<Venue | null> {
  const { store, catalog, accounts } = services;
  const context = await readChatContext(store.db, chatId);
  const { chat } = context;
  const { model, runtime } = catalog.resolve(chat.model);
  if (chat.trashedAt || chat.archived || !runtime.capabilities.process) return null;
  requireFolder(context.folder);
  const { untrusted, request } = await checkTrust(services, context);
  if (request) return null;
  if (!runtime.capabilities.accounts) return { model, runtime, account: null, context, untrusted };
  const bound = (await readBindings(store.db, chatId)).get(runtime.id)?.account ?? null;
  const choice = await accounts.choose({ chatId, pinned: chat.account, bound, tried: new Set() });
  if (choice.kind === "blocked" || (context.project.sandbox && choice.account.configFolder)) return null;
  return { model, runtime, account: choice.account, context, untrusted };
}

async function startStandby(services: Services, slot: AgentSlot, forecast: Forecast): Promise<void> {
  const { venue, input, leadIn } = forecast;
  const { headId } = venue.context.chat;
  const plan = planFor(input);
  const bound = sessionFor(plan, input);
  const from = sourceOf(plan, input, leadIn.at(-1)?.id ?? headId);
  // The prompt is not in the log yet, so no entry has its id.
  const start = { ...(await startOf(services, venue)), bound, from, promptId: "" };
  const coming = leadIn.map((entry): Entry => ({ ...entry, parentId: null, turnId: "", createdAt: now() }));

  const standby: Standby = new Standby(services, forecast, bound, () => slot.noteEnded(standby));
  const room = services.pools.processes.claimSpare(standby, limits.prewarmedIdleMs);
  if (!room) return;
  slot.standby = standby;
  standby.open(room, start, async () => [...(await readBranch(services.store.db, headId)), ...coming]);
}
