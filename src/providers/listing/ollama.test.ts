import { expect, test } from "vitest";
import { ollama } from "./ollama.ts";

test("a model that takes no tools comes last, so that it is not the default", async () => {
  const capabilities: Record<string, string[]> = { plain: ["completion"], agent: ["completion", "tools"] };
  const models = Object.keys(capabilities).map((name) => ({ name }));
  const fetch: typeof globalThis.fetch = async (_, init) =>
    Response.json(init?.body ? { capabilities: capabilities[JSON.parse(`${init.body}`).model] } : { models });

  const listed = await ollama.list({ baseUrl: "http://box.test", apiKey: undefined, fetch });
  expect(listed.map(({ name }) => name)).toEqual(["agent", "plain"]);
});
