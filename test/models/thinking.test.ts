import { expect, test } from "vitest";
import { modelTable } from "../../src/chat/model-table.ts";
import { streamReply } from "../../src/runtimes/ai-sdk/reply.ts";
import { installWithCodex } from "../harness/codex.ts";
import { install } from "../harness/index.ts";

const levels = ["default", "off", "low", "medium", "high"];

/** Gives all that a request says of thinking. */
function thinkingIn({ body }) {
  const { thinkingLevel, thinkingBudget } = body.generationConfig?.thinkingConfig ?? {};
  const said = [
    body.thinking?.type,
    body.thinking?.budget_tokens,
    body.output_config?.effort,
    body.reasoning?.effort,
    body.reasoning_effort && `effort:${body.reasoning_effort}`,
    thinkingLevel,
    thinkingBudget,
  ];
  return said.filter((it) => it !== undefined).join("+") || "-";
}

async function sentAt(t, project, model, tried) {
  const sent = [];
  for (const thinking of tried) {
    const turn = await t.say(await t.chat(project, { model, thinking }), "Hello");
    sent.push(turn.error?.detail ?? thinkingIn(t.lastRequest));
  }
  return sent.join(" ");
}

/** Asks as the runtime does, with the catalog's model but no chat, whose turn would cost far more. */
async function askedAt(t, provider, id, thinking) {
  const { failure } = await streamReply({
    provider,
    model: t.library.models(id)[0],
    thinking,
    request: { prompt: [{ role: "user", content: [{ type: "text", text: "Hello" }] }] },
    signal: new AbortController().signal,
    emit() {},
  });
  return failure?.detail ?? thinkingIn(t.lastRequest);
}

const cases = {
  "openai/gpt-6.2-sol": "- low low medium high",
  "openai/gpt-6.1-sol": "- low low medium high",
  "openai/gpt-6.1-terra": "- none low medium high",
  "openai/gpt-6-astra": "- low low medium high",
  "openai/gpt-6-luna": "- none low medium high",
  "openai/gpt-5": "- minimal low medium high",
  "openai/gpt-5-mini": "- minimal low medium high",
  "google/gemini-4-hydrogen": "- low low medium high",
  "google/gemini-4-neon": "- low low medium high",
  "google/gemini-4-carbon": "- low low medium high",
  "google/gemini-4-argon": "- low low medium high",
  "google/gemini-3.8-flash": "- low low medium high",
  "google/gemini-3.5-flash-lite": "- low low medium high",
  "google/gemini-2.5-flash-lite": "- 512 2048 8192 24576",
  "google/gemini-2.5-pro": "- 512 2048 8192 24576",
  "google/gemini-2.5-flash": "- 512 2048 8192 24576",
  "google/declared": "- low low high high",
  "openrouter/optional": "- none low medium high",
  "openrouter/always": "- low low medium high",
  "openrouter/never": "- - - - -",
  "ollama/optional": "- effort:none effort:low effort:medium effort:high",
  "ollama/never": "- - - - -",
};

const askedInChats = [
  "openai/gpt-5",
  "google/gemini-2.5-pro",
  "google/declared",
  "openrouter/optional",
  "ollama/optional",
];

test("each model is sent a thinking level in the form that it takes", async () => {
  expect(Object.keys(modelTable).filter((id) => /^(openai|google)\//.test(id) && !cases[id])).toEqual([]);
  const list = [{ id: "optional", thinking: "optional" }, { id: "always", thinking: "always" }, { id: "never" }];
  const t = await install({
    env: { OPENAI_API_KEY: "dummy-key-openai", GEMINI_API_KEY: "dummy-key-gemini" },
    config: (url) => ({
      providers: {
        openai: { kind: "openai", baseUrl: `${url}/v1` },
        google: { kind: "google", baseUrl: `${url}/v1beta` },
      },
      models: { "google/declared": { thinkingLevels: ["low", "high"] } },
    }),
  });
  const providers = {
    openai: { kind: "openai", baseUrl: `${t.api.url}/v1` },
    google: { kind: "google", baseUrl: `${t.api.url}/v1beta` },
  };
  const project = await t.project();
  const sent = {};
  for (const model of Object.keys(cases)) {
    const [name] = model.split("/");
    if (!providers[name]) {
      Object.assign(t.api.models, { server: name, list, window: 32_768 });
      providers[name] = { kind: "openai-compatible", server: name, baseUrl: `${t.api.url}/v1` };
      await t.post("/api/providers", { ...providers[name], name, apiKey: `dummy-key-${name}` });
    }
    const forms = [];
    for (const level of levels)
      forms.push(await askedAt(t, { ...providers[name], name, apiKey: "dummy-key" }, model, level));
    sent[model] = forms.join(" ");
    if (askedInChats.includes(model))
      expect(await sentAt(t, project, model, ["off", "high"]), model).toBe(`${forms[1]} ${forms[4]}`);
  }
  expect(sent).toEqual(cases);
});

test("the binaries send each level in their models' own form", async () => {
  const t = await installWithCodex();
  const project = await t.project({ driveMode: "batch" });
  const ofBinaries = {
    "claude/claude-sonnet-5-6": "adaptive+low adaptive+high",
    "claude/claude-opus-4-8": "disabled+low adaptive+high",
    "claude/claude-haiku-4-5": "disabled enabled+31999",
    "codex/gpt-6.2-sol": "low high",
  };
  const sent = {};
  for (const model of Object.keys(ofBinaries)) sent[model] = await sentAt(t, project, model, ["off", "high"]);
  expect(sent).toEqual(ofBinaries);
});
