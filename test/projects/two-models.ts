import { other } from "../harness/index.ts";

export const second = "other/second";

/** A config with two models that need no agent process. */
export const twoModels = (url) => ({
  defaultModel: other,
  providers: { other: { kind: "openai-compatible", baseUrl: `${url}/v1`, models: ["scripted", "second"] } },
});
