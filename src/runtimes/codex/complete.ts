import { randomUUID } from "node:crypto";
import { join } from "node:path";
import deferred from "p-defer";
import { limits } from "../../chat/limits.ts";
import type { ListedModel } from "../../chat/model.ts";
import type { SignInState } from "../../chat/payer.ts";
import { FailureError, failureOf } from "../failure.ts";
import type { CompletionRequest, Runtime } from "../runtime.ts";
import { tokensFromTotal } from "../transcript.ts";
import { AppServer } from "./app-server.ts";
import { Billing } from "./billing.ts";
import { notInstalled } from "./config.ts";
import { type LaunchConfig, signInCommandOf } from "./credential.ts";
import { makeHome, removeHome } from "./home.ts";
import type { Notification, PlanUsage, Turn } from "./protocol.ts";
import { argumentsOfProcess, providerOverrides, settingsOfProcess } from "./settings.ts";
import { failureOfTurn } from "./turn.ts";

/** Runs a one-off completion through Codex, which alone can use a login or a provider of the user's. */
export function completeWithCodex(
  config: LaunchConfig,
  { model, text, signal }: CompletionRequest,
): ReturnType<Runtime["complete"]> {
  const billing = new Billing(config);
  const ended = deferred<Turn>();
  const answer = { text: "", tokens: tokensFromTotal({ total: 0, output: 0 }) };
  const listen = ({ method, params }: Notification): void => {
    if (method === "turn/completed") ended.resolve(params.turn);
    if (method === "account/rateLimits/updated") billing.update(params.rateLimits);
    if (method === "item/completed" && params.item.type === "agentMessage") answer.text = params.item.text;
    if (method !== "thread/tokenUsage/updated") return;
    const { inputTokens: total, outputTokens: output, ...cache } = params.tokenUsage.total;
    const { cachedInputTokens: cacheRead, cacheWriteInputTokens: cacheWrite } = cache;
    answer.tokens = tokensFromTotal({ total, output, cacheRead, cacheWrite });
  };
  return withProcess(config, signal, listen, async (server) => {
    await billing.start(server);
    const { thread } = await server.request<{ thread: { id: string } }>("thread/start", {
      ephemeral: true,
      model: model.name,
      baseInstructions: "Answer in text alone. Call no tool.",
      // With no environment, Codex offers no tool that reaches a file or a command.
      environments: [],
      approvalPolicy: "untrusted",
      config: providerOverrides(config.credential),
    });
    const input = [{ type: "text", text: config.upstream.keys.redact(text) }];
    await server.request("turn/start", { threadId: thread.id, input });
    const { status, error } = await Promise.race([ended.promise, server.died()]);
    if (status !== "completed") throw new FailureError(billing.explain(failureOfTurn(error)));
    return answer;
  });
}

/** Asks Codex whose login it has, and how much of the plan is left. It sends no request to a model. */
export async function signInStateOf(config: LaunchConfig): Promise<SignInState> {
  const billing = new Billing(config);
  const ask = async (server: AppServer): Promise<SignInState> => {
    const { payer } = await billing.start(server);
    if (payer.kind !== "plan") return { payer };
    // The payer is known even if the limits are not.
    const read = await server.request<PlanUsage>("account/rateLimits/read").catch(() => null);
    if (!read) return { payer };
    const buckets = Object.values(read.rateLimitsByLimitId ?? { codex: read.rateLimits });
    const limits = buckets.flatMap((bucket) => billing.update(bucket)?.limits ?? []);
    return { payer, ...billing.update(read.rateLimits), limits };
  };
  return withProcess(config, AbortSignal.timeout(limits.signInCheckMs), () => {}, ask).catch((error) => {
    if (failureOf(error).kind !== "login") throw error;
    return { payer: null, signInCommand: signInCommandOf(config) };
  });
}

interface CodexModel {
  model: string;
  inputModalities?: string[];
  supportedReasoningEfforts: { reasoningEffort: string }[];
}

/** Asks Codex for the models that its own picker shows. It does not tell their windows. */
export function listCodexModels(config: LaunchConfig): Promise<ListedModel[]> {
  const ask = async (server: AppServer): Promise<ListedModel[]> => {
    const { data } = await server.request<{ data: CodexModel[] }>("model/list", { limit: limits.listedModels });
    return data.map(({ model, inputModalities, supportedReasoningEfforts }) => ({
      name: model,
      contextTokens: codexContextTokens,
      vision: inputModalities?.includes("image"),
      thinkingLevels: supportedReasoningEfforts.map(({ reasoningEffort }) => reasoningEffort),
    }));
  };
  return withProcess(config, AbortSignal.timeout(limits.signInCheckMs), () => {}, ask);
}

/** None of Codex's models has a smaller window. */
const codexContextTokens = 272_000;

/** Runs `work` on a process that has none of the user's set-up, and keeps nothing. */
async function withProcess<Result>(
  config: LaunchConfig,
  signal: AbortSignal,
  onNotification: (notification: Notification) => void,
  work: (server: AppServer) => Promise<Result>,
): Promise<Result> {
  const { binary, name, processes, credential } = config;
  if (!binary) throw notInstalled(name);
  const home = join(config.folder, `once-${randomUUID()}`);
  await makeHome(home, credential, {
    ...settingsOfProcess(credential),
    web_search: "disabled",
    "features.shell_tool": false,
    "skills.include_instructions": false,
    project_doc_max_bytes: 0,
  });
  const server = new AppServer({
    command: binary,
    args: argumentsOfProcess(credential),
    cwd: home,
    home,
    processes,
    hasLogin: credential.kind === "login",
    onNotification,
    onRequest: () => Promise.reject(new Error("There are no tools.")),
  });
  const stop = (): void => void server.end();
  signal.addEventListener("abort", stop);
  try {
    signal.throwIfAborted();
    await server.initialize();
    return await work(server);
  } catch (error) {
    throw new FailureError(failureOf(signal.aborted ? signal.reason : error));
  } finally {
    signal.removeEventListener("abort", stop);
    await server.end();
    await removeHome(home);
  }
}
