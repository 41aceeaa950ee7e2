import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished } from "vitest";
import { httpClient } from "../harness/http.ts";

/** The SDK's own client. Having listed the tools, it checks every result against its schema. */
export async function connect(transport) {
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const { tools } = await client.listTools();
  return {
    tools,
    async call(name, input = {}) {
      const result = await client.callTool({ name, arguments: input });
      if (result.isError) throw new Error(result.content[0].text);
      return result.structuredContent;
    },
  };
}

export function overHttp(t, token = t.token) {
  const requestInit = { headers: { authorization: `Bearer ${token}` } };
  return connect(new StreamableHTTPClientTransport(new URL(`${t.url}/mcp`), { requestInit }));
}

/** A new token, and plain HTTP in its name. */
export async function holder(t, reach = {}) {
  const token = await t.post("/api/tokens", { name: "Robot", ...reach });
  return { ...token, ...httpClient(() => t.url, token.secret) };
}

export async function selfDriving(t, caps = {}, settings = {}) {
  const project = await t.project(settings);
  await t.patch(`/api/projects/${project.id}/self-driving`, { enabled: true, ...caps });
  return project;
}

/** A reply that calls Throughline's tools, each given as `[name, input]`. */
export function calls(...list) {
  return { toolCalls: list.map(([name, input]) => ({ name: `mcp__throughline__${name}`, input })) };
}

/** Answers each fresh prompt that holds one of the keys. Tool results get the default reply. */
export function whenAsked(t, replies) {
  t.api.use((request) => {
    const reply = Object.entries(replies).find(([words]) => request.prompt.includes(words))?.[1];
    if (request.toolResults.length > 0) return undefined;
    return typeof reply === "function" ? reply(request) : reply;
  });
}

/** The tool results that are no JSON, since OpenAI's format has no mark for an error. */
export const refusals = (t) =>
  t.api.requests.flatMap(({ toolResults }) => toolResults.map(({ text }) => text)).filter((text) => text[0] !== "{");
export const turnsOf = async (t, { id }) => (await t.get(`/api/chats/${id}/turns`)).items.reverse();
export const familyOf = (t, { id }) => t.get(`/api/chats/${id}/family`);

/** Polls a chat's turns, each as in "child done". */
export function courseOf(t, chat) {
  const read = async () => (await turnsOf(t, chat)).map(({ origin, status }) => `${origin} ${status}`);
  return expect.poll(read, { timeout: 50_000 });
}
