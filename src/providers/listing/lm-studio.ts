import { z } from "zod";
import { limits } from "../../chat/limits.ts";
import { fact, itemsOf, ModelName, notAList, requestJson, Tokens, Words } from "./endpoint.ts";
import type { ModelServer } from "./model-server.ts";

const Models = z.object({
  models: itemsOf(
    z.object({
      key: ModelName,
      type: z.string(),
      loaded_instances: itemsOf(z.object({ id: ModelName, config: z.object({ context_length: Tokens }) })),
      capabilities: fact(
        z.object({ vision: fact(z.boolean()), reasoning: fact(z.object({ allowed_options: Words })) }),
      ),
    }),
  ),
});

const path = "/api/v1/models";

export const lmStudio: ModelServer = {
  // What it does with a long prompt is a setting that its API does not show.
  truncates: true,
  remedy: "Load the model in LM Studio with a larger context length.",

  isAt: async (root, signal) => Boolean((await requestJson(root, path, Models, { signal }))?.models.length),

  async list(root) {
    const list = await requestJson(root, path, Models);
    if (!list) throw notAList();
    return list.models
      .filter(({ type }) => type === "llm")
      .sort((a, b) => b.loaded_instances.length - a.loaded_instances.length)
      .map(({ key, loaded_instances, capabilities }) => ({
        name: key,
        aliases: loaded_instances.map(({ id }) => id),
        contextTokens: loaded_instances[0]?.config.context_length ?? limits.assumedLoadedTokens,
        isWindowAssumed: loaded_instances.length === 0 || undefined,
        vision: capabilities?.vision,
        thinkingLevels: capabilities?.reasoning?.allowed_options?.flatMap(levelsOfOption),
      }));
  },

  async window(root, name, signal) {
    const find = async (): Promise<{ tokens?: number } | undefined> => {
      const { models = [] } = (await requestJson(root, path, Models, { signal }).catch(() => null)) ?? {};
      const instance = models.flatMap((it) => it.loaded_instances).find(({ id }) => id === name);
      const model = models.find(({ key }) => key === name);
      return (instance ?? model) && { tokens: (instance ?? model?.loaded_instances[0])?.config.context_length };
    };
    const found = await find();
    if (!found || found.tokens) return found?.tokens;
    // A model that is loaded by a request is unloaded again when idle, unlike one that is loaded by the route for that.
    const body = { model: name, messages: [{ role: "user", content: "Hi" }], max_tokens: 1 };
    await requestJson(root, "/v1/chat/completions", z.unknown(), { body, signal });
    return (await find())?.tokens;
  },
};

function levelsOfOption(option: string): string[] {
  if (option === "on") return ["low", "medium", "high"];
  return [option === "off" ? "none" : option];
}
