import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import type { ListedModel } from "../../chat/model.ts";
import { failureOf } from "../../runtimes/failure.ts";
import { saysModelIsMissing } from "../retirement.ts";
import { type Endpoint, fact, itemsOf, ModelName, notAList, requestJson, Tokens, Words } from "./endpoint.ts";
import type { ModelServer } from "./model-server.ts";

const Models = z.object({
  models: itemsOf(z.object({ name: ModelName, digest: fact(z.string()), context_length: Tokens })),
});

const Shown = z.object({
  capabilities: Words,
  parameters: fact(z.string()),
  remote_host: fact(z.string()),
  model_info: fact(z.record(z.string(), z.unknown())),
});
type Shown = z.infer<typeof Shown>;

/** Ollama reads a model's file to describe it, so a model is asked about once. */
const shownByDigest = new Map<string, Partial<Shown>>();

const withoutTag = (name: string): string => name.replace(/:latest$/, "");

export const ollama: ModelServer = {
  truncates: true,
  remedy:
    "Raise the context length in Ollama's settings, or start Ollama with OLLAMA_CONTEXT_LENGTH=64000. " +
    "A model's own num_ctx overrides both.",

  isAt: async (root, signal) => (await requestJson(root, "/api/ps", Models, { signal })) !== null,

  async list(root) {
    const signal = AbortSignal.timeout(limits.modelListMs);
    const [tags, running] = await Promise.all(
      ["/api/tags", "/api/ps"].map((path) => requestJson(root, path, Models, { signal })),
    );
    if (!tags) throw notAList();
    const withoutTools = new Set<string>();
    const described = tags.models
      .slice(0, limits.describedModels)
      .map(async ({ name, digest }): Promise<ListedModel[]> => {
        const shown = shownByDigest.get(digest ?? "") ?? (await show(root, name, signal));
        if (digest && shown.capabilities) shownByDigest.set(digest, shown);
        const { capabilities } = shown;
        if (capabilities && !capabilities.includes("completion")) return [];
        if (capabilities && !capabilities.includes("tools")) withoutTools.add(name);
        const known = running?.models.find((each) => each.name === name)?.context_length ?? declaredWindow(shown);
        return [
          {
            name,
            aliases: [withoutTag(name)],
            contextTokens:
              known ?? Math.min(limits.assumedLoadedTokens, largestWindow(shown) ?? Number.POSITIVE_INFINITY),
            isWindowAssumed: known === undefined || undefined,
            vision: capabilities?.includes("vision"),
            // Ollama refuses a level for a model that cannot think.
            thinkingLevels: capabilities?.includes("thinking") === false ? [] : undefined,
          },
        ];
      });
    // The first model may become the default, and Ollama refuses a turn on one that takes no tools.
    const rankOf = ({ name }: ListedModel): number => Number(withoutTools.has(name));
    return (await Promise.all(described)).flat().sort((a, b) => rankOf(a) - rankOf(b));
  },

  async window(root, name, signal) {
    // A request with no prompt loads the model as ours will. Another client may have loaded it with a window of its own.
    await requestJson(root, "/api/generate", z.unknown(), { body: { model: name }, signal }).catch((error) => {
      const { kind, detail } = failureOf(error);
      if (kind !== "other" || saysModelIsMissing(detail)) throw error;
    });
    const running = await requestJson(root, "/api/ps", Models, { signal }).catch(() => null);
    const isIt = (each: { name: string }): boolean =>
      withoutTag(each.name.toLowerCase()) === withoutTag(name.toLowerCase());
    return running?.models.find(isIt)?.context_length ?? declaredWindow(await show(root, name, signal));
  },
};

/** One broken model must not hide the others. */
async function show(root: Endpoint, model: string, signal: AbortSignal): Promise<Partial<Shown>> {
  const shown = await requestJson(root, "/api/show", Shown, { body: { model }, signal }).catch((error) => {
    if (signal.aborted) throw error;
  });
  return shown ?? {};
}

function largestWindow({ model_info = {} }: Partial<Shown>): number | undefined {
  return Tokens.parse(model_info[`${model_info["general.architecture"]}.context_length`]);
}

/** A cloud model always has its largest window, and any other has the one that its Modelfile names, if that does. */
function declaredWindow(shown: Partial<Shown>): number | undefined {
  if (shown.remote_host) return largestWindow(shown);
  const named = Tokens.parse(Number(/^num_ctx\s+(\d+)/m.exec(shown.parameters ?? "")?.[1]));
  return named && Math.min(named, largestWindow(shown) ?? named);
}
