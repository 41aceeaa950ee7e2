import { limits } from "../chat/limits.ts";
import type { Model } from "../chat/model.ts";
import { Problem } from "../chat/problem.ts";
import type { TestResult } from "../chat/provider-settings.ts";
import { type Failure, failureOf } from "../runtimes/failure.ts";
import type { Account } from "../runtimes/runtime.ts";
import type { Catalog } from "./catalog.ts";

/** Makes one short request, by the same way as a turn's. */
export async function testConnection(
  catalog: Catalog,
  provider: string,
  { account = null, model: named }: { account?: Account | null; model?: string },
): Promise<TestResult> {
  const signal = AbortSignal.timeout(limits.connectionTestMs);
  let model: Model | undefined;
  try {
    const missing = catalog.providers.get(provider)?.problem;
    if (missing) throw missing;
    const unlisted = await catalog.refreshModels(provider).then(() => null, failureOf);
    const offered = catalog.usableModels().filter((each) => each.provider === provider && !each.retirement);
    model = offered.find(({ id, name }) => named === id || named === name);
    if (!named) model = cheapestOf(offered);
    if (!model && unlisted) return { model: null, problem: explain(provider, unlisted) };
    if (!model && !named)
      throw new Problem(
        "conflict",
        `Provider '${provider}' offers no model.`,
        "Load one on its server, or name its models.",
      );
    const target = catalog.resolve(model?.id ?? `${provider}/${named}`);
    await target.runtime.complete({ model: target.model, account, text: "Reply with the word OK.", signal });
    return { model: target.model.id, problem: null };
  } catch (error) {
    if (error instanceof Problem) return { model: null, problem: { detail: error.detail, remedy: error.remedy } };
    const silence: Failure = {
      kind: "timeout",
      detail: `It sent no reply in ${limits.connectionTestMs / 1000} seconds`,
    };
    return { model: model?.id ?? null, problem: explain(provider, signal.aborted ? silence : failureOf(error)) };
  }
}

/** A free model on a paid service is often out of capacity, and would say little about the key. */
function cheapestOf(models: Model[]): Model | undefined {
  const price = ({ prices }: Model): number => (prices && prices.output > 0 ? prices.output : Number.MAX_VALUE);
  // The rest of a long list holds obscure models, which fail for reasons of their own.
  return models.slice(0, limits.shownModels).toSorted((a, b) => price(a) - price(b))[0];
}

const remedies: Partial<Record<Failure["kind"], string>> = {
  authentication: "Copy the key again from the provider, and save it.",
  barred: "Check the key's organisation and permissions with the provider.",
  billing: "Add credit or raise the spend limit with the provider.",
  limit: "The provider was reached. Test again when its limit has ended.",
  overload: "The provider was reached. Test again in a moment.",
  connection: "Check the URL, and that its server runs and can be reached from Throughline's machine.",
  timeout: "A local server may still be loading the model. Test again in a moment.",
  process: "Run `throughline doctor`.",
};

function explain(provider: string, { kind, detail }: Failure): TestResult["problem"] {
  return {
    detail: `Provider '${provider}' failed the test: ${detail.trim().replace(/\.$/, "")}.`,
    remedy: remedies[kind] ?? "Check the model's name, and the URL, which most often ends in /v1.",
  };
}
