import { digest } from "../base/digest.ts";
import {
  type CacheEntry,
  type CacheRequest,
  defaultLifetimeMs,
  expiryOf,
  ONE_HOUR,
  predictCacheUse,
} from "../chat/cache.ts";
import { compactionGain } from "../chat/compaction-gain.ts";
import { type Forecast, ForecastRequest } from "../chat/forecast.ts";
import type { Message } from "../chat/message.ts";
import { type Model, splitModelId, withoutDate } from "../chat/model.ts";
import { costOf } from "../chat/pricing.ts";
import { parse } from "../chat/problem.ts";
import type { Project } from "../chat/project.ts";
import { type CacheMiss, cacheMisses } from "../chat/reasons.ts";
import { noOverhead, type Overhead } from "../runtimes/overhead.ts";
import type { CacheChoice, Runtime } from "../runtimes/runtime.ts";
import { type RecentTurn, readRecentTurns } from "../store/caches.ts";
import type { ChatRow } from "../store/chats.ts";
import { readProject } from "../store/projects.ts";
import type { Store } from "../store/store.ts";
import { describeAttachments } from "../workspace/attachments.ts";
import { type ChatContext, type Machine, readChatContext, setupScopeOf } from "../workspace/chat-context.ts";
import { workingFolderOf } from "../workspace/folders.ts";
import { setupDigestsOf } from "../workspace/setup-digests.ts";
import { checkTrust } from "../workspace/trust.ts";
import type { Accounts } from "./accounts.ts";
import { settingsDigestOf } from "./cache-miss.ts";
import {
  type BranchContext,
  type ComingTurn,
  cacheEntryOf,
  cachesOf,
  holdImages,
  payerOf,
  readBranchContexts,
} from "./cache-state.ts";
import type { Catalog } from "./catalog.ts";
import type { Payers } from "./payers.ts";
import { fixedTokensOf, MessageSizes, tokensIn } from "./request-size.ts";

export interface Forecasts {
  /** Gives one forecast for each model, of the chat's next turn. It calls no model. */
  ofChat(chatId: string, request?: ForecastRequest): Promise<Forecast[]>;
  /** Does the same for the first turn of a chat that is yet to be made, in the project's folder or a new worktree. */
  ofNewChat(projectId: string, request?: ForecastRequest & { worktree?: boolean }): Promise<Forecast[]>;
}

interface ForecastDeps extends Machine {
  store: Store;
  catalog: Catalog;
  accounts: Accounts;
  payers: Payers;
  /** Gives the tools that a feature adds to a chat. */
  toolsFor(context: ChatContext): Promise<{ digest: string }> | undefined;
  /** Gives the refresh policy's choice of a lifetime. */
  cacheFor?(context: Pick<ChatContext, "project">, turn: ComingTurn): Promise<CacheChoice>;
}

/** Where the prompt would be sent. */
interface Destination {
  chat: Pick<ChatRow, "id" | "model" | "account" | "thinking" | "headId" | "worktree">;
  project: Project;
  folder: string;
  toolset?: { digest: string };
}

/** What a forecast knows, whichever the model. */
interface Facts extends Destination {
  now: number;
  prompt: Message;
  promptTokens: number;
  recent: RecentTurn[];
  sizes: MessageSizes;
}

interface RuntimeSetup {
  runtime: Runtime;
  settings: string;
  overheadOf(model: string): Overhead;
}

export function openForecasts(deps: ForecastDeps): Forecasts {
  return {
    async ofChat(chatId, request = {}) {
      const context = await readChatContext(deps.store.db, chatId);
      return forecastAll(deps, { ...context, toolset: await deps.toolsFor(context) }, request);
    },
    async ofNewChat(projectId, { worktree, ...request } = {}) {
      const project = await readProject(deps.store.db, projectId);
      const model = project.model ?? deps.catalog.defaultModel();
      // No chat has been in a new worktree, whatever its path will be.
      const chat = { id: "", model, account: null, headId: null, worktree: worktree ? "" : null };
      const folder = workingFolderOf(project);
      return forecastAll(deps, { chat: { ...chat, thinking: "default" }, project, folder }, request);
    },
  };
}

async function forecastAll(deps: ForecastDeps, to: Destination, request: ForecastRequest): Promise<Forecast[]> {
  const { catalog } = deps;
  const { db } = deps.store;
  const { models = [to.chat.model], promptBytes = 0, files = [] } = parse(ForecastRequest, request);
  const runtimes = models.map((id) => ({ id, runtime: catalog.find(id).runtime }));
  const blocks = await describeAttachments(
    db,
    files.map((hash) => ({ hash })),
  );
  const contextFor = await readBranchContexts(db, catalog, to.chat.headId, models);
  const now = Date.now();
  const facts: Facts = {
    ...to,
    now,
    prompt: { role: "user", blocks: [...blocks, { type: "text", text: "" }] },
    promptTokens: tokensIn(promptBytes),
    recent: await readRecentTurns(db, now - ONE_HOUR),
    sizes: new MessageSizes(db),
  };
  const scope = setupScopeOf(deps, to, (await checkTrust(deps, to)).untrusted);
  const readSetup = async (runtime: Runtime): Promise<RuntimeSetup> => ({
    runtime,
    settings: settingsDigestOf({ ...to.chat, ...(await setupDigestsOf(runtime, scope, to, to.toolset)) }),
    overheadOf: (await runtime.overhead?.(scope, to.project.instructions)) ?? (() => noOverhead),
  });
  const setups = new Map<Runtime, RuntimeSetup>();
  const forecasts: Forecast[] = [];
  for (const { id, runtime } of runtimes) {
    const setup = setups.get(runtime) ?? (await readSetup(runtime));
    setups.set(runtime, setup);
    forecasts.push(await forecastOne(deps, facts, setup, catalog.describe(id), contextFor(id)));
  }
  return forecasts;
}

async function forecastOne(
  deps: ForecastDeps,
  facts: Facts,
  setup: RuntimeSetup,
  model: Model,
  context: BranchContext,
): Promise<Forecast> {
  const { catalog, accounts } = deps;
  const { prices } = model;
  const rules = catalog.cacheRulesOf(model.id);
  const choice = setup.runtime.capabilities.accounts ? await accounts.choose(facts.chat, model) : null;
  const key = { model: withoutDate(model.id), account: choice?.kind === "use" ? choice.account.name : null };
  const caches = cachesOf(catalog, context);
  const ofModel = caches.filter((it) => it.model === key.model);
  const entry = ofModel.find((it) => it.account === key.account) ?? ofModel[0] ?? null;
  const isOnPlan = await wouldPlanCover(deps, facts, model, key.account, context);
  const turn = { chatId: facts.chat.id, model: model.id, baseId: facts.chat.headId, origin: "user" } as const;
  const takesHour = (await deps.cacheFor?.(facts, turn))?.takesHour;
  const overhead = setup.overheadOf(model.name);
  const request: CacheRequest = {
    ...key,
    settings: setup.settings,
    hasImages: holdImages([...context.messages, facts.prompt]),
    at: facts.now,
    tokens: await requestTokens(facts, overhead, model, context),
    lifetimeMs: takesHour ? ONE_HOUR : defaultLifetimeMs(rules, isOnPlan ? "plan" : "key"),
    sharedTokens: sharedTokens(catalog, facts, { ...key, settings: setup.settings }, overhead, entry),
  };
  const { tokens, miss: missed } = predictCacheUse(rules, entry, request);
  const cold = predictCacheUse(rules, null, { ...request, sharedTokens: 0 }).tokens;
  // A summary is made without the prompt, so it still finds the cache that a first image would lose.
  const withoutPrompt = { hasImages: holdImages(context.messages), tokens: request.tokens - facts.promptTokens };
  const summarising = predictCacheUse(rules, entry, { ...request, ...withoutPrompt }).tokens;
  const miss = entry ? missed : missWithoutEntry(context);
  const keptTokens = fixedTokensOf(overhead) + facts.promptTokens;
  const fits = request.tokens <= model.contextTokens;
  return {
    model: model.id,
    account: key.account,
    contextTokens: request.tokens,
    cacheReadTokens: tokens.cacheReadTokens,
    uncachedTokens: request.tokens - tokens.cacheReadTokens,
    costUsd: prices && costOf(tokens, prices),
    coldCostUsd: prices && costOf(cold, prices),
    isOnPlan,
    cacheMiss: miss && { reason: miss, cause: cacheMisses[miss] },
    cachedUntil: entry && !miss && rules.isLifetimeKnown ? new Date(expiryOf(entry)).toISOString() : null,
    fits,
    compaction: miss && fits && prices ? compactionGain(tokens, summarising, keptTokens, prices) : null,
  };
}

function missWithoutEntry({ messages, requests, isSummarised }: BranchContext): CacheMiss | null {
  if (isSummarised && requests.length === 0) return "summarised";
  return messages.some(({ role }) => role === "assistant") ? "other_model" : null;
}

/** What the provider has counted before is taken as it was, and only the rest is estimated. */
async function requestTokens(
  { prompt, promptTokens, sizes }: Facts,
  overhead: Overhead,
  model: Model,
  { messages, requests, summaryRecord }: BranchContext,
): Promise<number> {
  const last = requests.find((it) => !it.isBeyondBranch && splitModelId(it.turn.model).provider === model.provider);
  const added = await sizes.tokensOf([...messages.slice(last?.messages), prompt], model, overhead);
  const kept = summaryRecord?.runtime === model.provider ? summaryRecord.bytes * overhead.keptShare : 0;
  if (!last) return fixedTokensOf(overhead) + tokensIn(kept) + added + promptTokens;
  const isSwitch = withoutDate(last.turn.model) !== withoutDate(model.id);
  return last.turn.contextTokens + tokensIn(isSwitch ? overhead.onSwitch : 0) + added + promptTokens;
}

/** Any chat's request keeps the tools cached for all with its instructions, and the system prompt for those in its folder. */
function sharedTokens(
  catalog: Catalog,
  { chat, project, recent, now }: Facts,
  key: Pick<CacheEntry, "model" | "account" | "settings">,
  { sharedByAll, sharedInFolder }: Overhead,
  own: CacheEntry | null,
): number {
  const rules = catalog.cacheRulesOf(key.model);
  const isLive = (it: CacheEntry): boolean =>
    it.model === key.model &&
    it.account === key.account &&
    now < expiryOf(it) &&
    (rules.keepsSystemPrompt || it.settings === key.settings);
  const instructions = digest(project.instructions);
  const live = recent.filter((turn) => turn.instructionsDigest === instructions && isLive(cacheEntryOf(turn, rules)));
  const isHere = live.some(({ projectId, worktree }) => projectId === project.id && worktree === chat.worktree);
  const bytes = isHere || (own && isLive(own)) ? sharedByAll + sharedInFolder : live.length > 0 ? sharedByAll : 0;
  return tokensIn(bytes) < rules.minTokens ? 0 : tokensIn(bytes);
}

/** Asking who pays may start a process, so an earlier turn's answer comes first. */
async function wouldPlanCover(
  { payers }: ForecastDeps,
  { chat, recent }: Facts,
  model: Model,
  account: string | null,
  { requests }: BranchContext,
): Promise<boolean> {
  const last = [...recent, ...requests.map(({ turn }) => turn)].find(
    (turn) => turn.payer !== null && turn.account === account && splitModelId(turn.model).provider === model.provider,
  );
  return last ? payerOf(last)?.kind === "plan" : payers.wouldPlanCover(chat, model.id);
}
