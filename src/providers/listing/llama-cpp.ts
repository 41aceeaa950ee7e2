import { z } from "zod";
import { type Endpoint, fact, requestJson } from "./endpoint.ts";
import type { ModelServer } from "./model-server.ts";
import { listCompatible } from "./vendors.ts";

const Props = z.object({
  default_generation_settings: z.object({ n_ctx: z.int().min(0) }),
  modalities: fact(z.object({ vision: z.boolean() })),
});

function propsOf(root: Endpoint, query: string, signal?: AbortSignal): Promise<z.infer<typeof Props> | null> {
  return requestJson(root, `/props${query}`, Props, { signal });
}

export const llamaCpp: ModelServer = {
  // It refuses a prompt that is too long.
  truncates: false,
  remedy: "Start llama-server with a larger --ctx-size.",

  isAt: async (root, signal) => (await propsOf(root, "", signal)) !== null,

  async list(root) {
    const models = await listCompatible({ ...root, baseUrl: `${root.baseUrl}/v1` });
    // With several models it is a router, which would load a model to tell of it.
    const props = models.length === 1 ? await propsOf(root, "").catch(() => null) : null;
    return models.map((model) => ({
      ...model,
      contextTokens: props?.default_generation_settings.n_ctx || model.contextTokens,
      vision: props?.modalities?.vision ?? model.vision,
    }));
  },

  async window(root, name, signal) {
    const props = await propsOf(root, `?model=${encodeURIComponent(name)}`, signal).catch(() => null);
    return props?.default_generation_settings.n_ctx || undefined;
  },
};
