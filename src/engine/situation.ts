import { digest } from "../base/digest.ts";
import { sortKeys } from "../base/sort-keys.ts";
import { sessionOf } from "../chat/binding.ts";
import { splitModelId } from "../chat/model.ts";
import { toReason } from "../chat/reasons.ts";
import { type Plan, type PlanInput, plan } from "../continuity/planner.ts";
import type { Account, Runtime } from "../runtimes/runtime.ts";
import type { Untrusted } from "../runtimes/untrusted.ts";
import { readBindings } from "../store/bindings.ts";
import { readBranch } from "../store/entries.ts";
import { readFile } from "../store/files.ts";
import { readSavedWork } from "../store/leases.ts";
import type { TurnRow } from "../store/turns.ts";
import type { Agent } from "./agent.ts";
import { toolsetOf } from "./hooks.ts";
import type { Services } from "./services.ts";
import { type ChatContext, readChatContext, ruleSourcesOf } from "./setting.ts";
import { checkTrust } from "./trust.ts";

interface Request {
  turn: Pick<TurnRow, "model" | "startedAt" | "baseId">;
  context: ChatContext;
  runtime: Runtime;
  account: Pick<Account, "name" | "configFolder"> | null;
  /** The chat's live agent, of whichever runtime. */
  agent: Agent | null;
  rejected: PlanInput["rejected"];
  untrusted?: Untrusted;
  /** Where it is known already. */
  transcript?: PlanInput["transcript"];
}

/** Gathers what the planner needs, from a few rows and the transcript file. */
export async function readSituation(services: Services, request: Request): Promise<PlanInput> {
  const { store, serverId, hooks } = services;
  const { turn, context, runtime, account, agent, rejected, untrusted } = request;
  const { chat, project, folder, continuity } = context;
  const bindings = await readBindings(store.db, chat.id);
  const binding = bindings.get(runtime.id) ?? null;
  const bound = sessionOf(binding);
  const isLive = agent?.runtime === runtime && !agent.hasExited;
  const log = {
    history: () => readBranch(store.db, chat.headId),
    readFile: (hash: string) => readFile(store.db, hash),
  };
  const rules = { ruleSources: ruleSourcesOf(services, project), denyRules: project.denyRules };
  const digests = withClientTools(await runtime.digests(folder, project.mcpServers, rules), context);
  const toolset = await toolsetOf(hooks, context);
  return {
    rejected,
    continuity,
    hasHistory: (turn.startedAt ? turn.baseId : chat.headId) !== null,
    chatCause: chat.cause === null ? null : toReason(chat.cause),
    binding,
    hasOtherBindings: [...bindings.keys()].some((id) => id !== runtime.id),
    transcript:
      request.transcript ?? (bound && !binding?.branchCause ? await runtime.inspect(bound, isLive, log) : "intact"),
    live: isLive ? { switchesModel: true } : null,
    wanted: {
      model: turn.model,
      account: account?.name ?? null,
      configFolder: account?.configFolder ?? null,
      folder,
      server: serverId,
      thinking: chat.thinking,
      instructionsDigest: digest(project.instructions),
      ...digests,
      ...(project.sandbox && { optionsDigest: digest(digests.optionsDigest, "sandbox") }),
      ...(untrusted && { optionsDigest: digest(digests.optionsDigest, project.sandbox, untrusted) }),
      ...(toolset && { toolsDigest: digest(digests.toolsDigest, toolset.digest) }),
    },
  };
}

type Digests = Awaited<ReturnType<Runtime["digests"]>>;

function withClientTools(own: Digests, { clientTools }: ChatContext): Digests {
  if (!clientTools) return own;
  return { ...own, toolsDigest: digest(clientTools.builtInTools && own.toolsDigest, sortKeys(clientTools.tools)) };
}

/** What a turn reports if it ends with no attempt. There is no plan where its provider has left the configuration. */
export async function planOfUnrunTurn(services: Services, turn: TurnRow, agent: Agent | null): Promise<Partial<Plan>> {
  const { db } = services.store;
  const runtime = services.catalog.providers.get(splitModelId(turn.model).provider)?.runtime;
  if (!runtime) return {};
  const bound = sessionOf((await readBindings(db, turn.chatId)).get(runtime.id) ?? null);
  const account = bound?.account ? { name: bound.account, configFolder: bound.configFolder } : null;
  const context = await readChatContext(db, turn.chatId);
  const { untrusted } = await checkTrust(services, context);
  const input = await readSituation(services, {
    turn,
    context,
    runtime,
    account,
    agent,
    untrusted,
    rejected: null,
  });
  const holder = services.cluster && (await readSavedWork(db, turn.chatId))?.nodeId;
  if (!bound || !holder || holder === services.cluster?.nodeId) return plan(input);
  // It would have run on the server that holds the chat, whose disk and process this one cannot see.
  const live = input.binding?.closeCause ? null : { switchesModel: true };
  return plan({ ...input, transcript: "intact", live, wanted: { ...input.wanted, server: bound.server } });
}
