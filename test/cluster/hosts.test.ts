import { expect, test } from "vitest";
import { how } from "../harness/index.ts";
import { call, results, said, user, weather } from "../library/host.ts";
import { cluster } from "./steps.ts";

test("a host's turns run in its own process, and its conversation goes on in another's", async () => {
  const it = await cluster({ servers: 2, config: { pool: { maxProcesses: 1 } } });
  const [here, there] = it.nodes.map(({ library }) => library.conversations);
  const setup = { key: "session 1", tools: [weather], projectId: (await it.nodes[0].project()).id };
  it.api.next({ text: "Slowly, word by word.", chunkDelayMs: 100 }, { toolCalls: [call("weather")] });
  const busy = here.stream({ ...setup, key: "session 2", messages: [user("Takes the only seat")] });
  await expect.poll(() => it.api.requests).toHaveLength(1);

  const first = await here.stream({ ...setup, messages: [user("Weather?")] }).result;
  expect([how(first), (await busy.result).status]).toEqual(["tool_calls bootstrap/new_chat", "done"]);
  const messages = [user("Weather?"), first.message, results(first, "Cold")];
  expect(how(await there.stream({ ...setup, messages }).result)).toBe("done rebuild/server_changed");
  expect(said(it.api.requests.at(-1))).toContain("tool_result: Cold");
});
