import { expect, test } from "vitest";
import { saysModelIsMissing } from "../../src/providers/retirement.ts";
import { codex, installWithCodex } from "../harness/codex.ts";
import { install } from "../harness/index.ts";

const vendors = (url) => ({
  openai: { kind: "openai", baseUrl: `${url}/v1` },
  google: { kind: "google", baseUrl: `${url}/v1beta` },
});

test.each([
  [{ OPENAI_API_KEY: "dummy-key" }, "openai/gpt-6.2-sol"],
  [{ GEMINI_API_KEY: "dummy-key" }, "google/gemini-4-hydrogen"],
])("with only %j, the default model is %s", async (env, model) => {
  const [kind] = model.split("/");
  const config = (url) => ({
    providers: { [kind]: vendors(url)[kind] },
    defaultModel: undefined,
    accounts: [{ name: "a", apiKeyEnv: "UNSET" }],
  });
  const t = await install({ env, config });
  expect((await t.chat()).model).toBe(model);
});

test("a retired model still answers, and its chat, project and trigger are offered its successor", async () => {
  const t = await install({ env: { OPENAI_API_KEY: "dummy-key" }, config: (url) => ({ providers: vendors(url) }) });
  const project = await t.project({ model: "openai/gpt-5-mini", name: "Shop" });
  const settings = { name: "Nightly", prompt: "Look", webhook: true, model: "openai/gpt-5" };
  const trigger = await t.post(`/api/projects/${project.id}/triggers`, settings);
  const chat = await t.chat(project);
  const read = await Promise.all(
    [`chats/${chat.id}`, `projects/${project.id}`, `triggers/${trigger.id}`].map((path) => t.get(`/api/${path}`)),
  );
  expect(read.map(({ retirement }) => retirement.successor)).toEqual(
    ["gpt-6.1-terra", "gpt-6.1-terra", "gpt-6.2-sol"].map((name) => `openai/${name}`),
  );
  const [sent, projects, triggers] = await Promise.all(
    [["send", "--chat", chat.id, "Hello"], ["projects"], ["triggers"]].map((args) => t.cli(args)),
  );
  expect([sent.code, t.lastRequest.model]).toEqual([0, "gpt-5-mini"]);
  expect(projects.stderr).toMatch(
    /Shop: openai\/gpt-5-mini was retired.* projects set \w+ --model openai\/gpt-6.1-terra/,
  );
  expect(triggers.stderr).toMatch(/Nightly: openai\/gpt-5 was retired.* triggers set \w+ --model openai\/gpt-6.2-sol/);
  const [, command] = /openai\/gpt-5-mini was retired on 2026-12-11\. Switch with: .*(chats set .*)/.exec(sent.stderr);
  await t.cli(command.split(" "));
  expect((await t.get(`/api/chats/${chat.id}`)).model).toBe("openai/gpt-6.1-terra");
});

test("on every runtime, a provider's word that the model does not exist names the one to go on with", async () => {
  const t = await installWithCodex();
  const missing = (name) => ({
    status: 404,
    message: `The model \`${name}\` does not exist or you do not have access to it.`,
  });
  const cases = [
    [
      "claude/claude-opus-4-5",
      { status: 404, type: "not_found_error", message: "model: claude-opus-4-5" },
      "claude/claude-opus-5-6",
    ],
    ["openai/gpt-5", missing("gpt-5"), "openai/gpt-6.2-sol"],
    [codex, missing("gpt-6.2-sol"), "codex/gpt-6.1-sol"],
  ];
  for (const [model, error, successor] of cases) {
    t.api.use(() => ({ error }));
    const turn = await t.say(await t.chat(undefined, { model }), "Hello");
    expect(turn).toMatchObject({ status: "failed", error: { successor, remedy: expect.stringContaining(successor) } });
  }
});

test.each([
  ["404 models/gemini-2.5-pro is not found for API version v1beta, or is not supported for generateContent.", true],
  ["404 This model models/gemini-2.5-flash is no longer available to new users.", true],
  ["400 acme/old is not a valid model ID", true],
  ["404 No endpoints found for acme/old.", true],
  ["404 model 'qwen3' not found", true],
  ["400 The 'gpt-5' model is not supported when using Codex with a ChatGPT account.", true],
  ["404 Not Found", false],
  ["404 No endpoints found that support tool use.", false],
  ["400 Item with id 'rs_1' not found.", false],
])("whether %j says that a model is missing: %s", (words, isMissing) => {
  expect(saysModelIsMissing(words)).toBe(isMissing);
});
