import type { TurnError } from "../../chat/turn.ts";
import { readTurnRow } from "../../store/turns.ts";
import { readChatContext } from "../../workspace/chat-context.ts";
import { hasLostTrust } from "../../workspace/trust.ts";
import { readTurnContext } from "../../workspace/turn-terms.ts";
import type { EngineDeps } from "../deps.ts";
import type { Run } from "./run.ts";
import type { AgentSlot } from "./slot.ts";

/** Brings a chat's running turn and its agent in line with the stored settings. Gives the cause if they must end. */
export async function applySettings(
  { store: { db } }: EngineDeps,
  chatId: string,
  worker: { readonly run: Run | undefined; readonly slot: AgentSlot },
): Promise<TurnError | null> {
  const { run, slot } = worker;
  if (!slot.startedIn && !run) return null;
  if (run) {
    // Narrowing a trigger changes the turn's own permissions, of which the run and its agent hold a copy.
    const { permissions } = await readTurnRow(db, run.turn.id);
    run.update({ ...run.turn, permissions });
    if (worker.run === run && run.turn.startedAt) slot.agent?.adoptTerms({ ...slot.agent.terms, permissions });
  }
  const terms = worker.run ? worker.run.turn.startedAt && worker.run.turn : slot.agent?.terms;
  const { project } = await (terms ? readTurnContext(db, terms) : readChatContext(db, chatId));

  // A turn's own context counts too, since it may be about to start an agent in it.
  const startedIn = [slot.startedIn, worker.run?.context].flatMap((context) => context?.project ?? []);
  if (project.sandbox && startedIn.some(({ sandbox }) => !sandbox))
    return { detail: "The project's sandbox was switched on.", remedy: "Ask the agent to go on inside it." };
  if (!project.userSetup && startedIn.some(({ userSetup }) => userSetup))
    return {
      detail: "Your own set-up was switched off for this project.",
      remedy: "Ask the agent to go on without it.",
    };
  for (const { id, trusted } of startedIn) {
    if (trusted && (await hasLostTrust(db, id)))
      return { detail: "The folder is no longer trusted.", remedy: "Ask the agent to go on without its setup." };
  }

  const { agent } = slot;
  if (!agent || (await agent.applySettings()) || slot.agent !== agent || agent.state.hasExited) return null;
  return { detail: "The agent did not take the changed settings.", remedy: "Ask it to go on." };
}
