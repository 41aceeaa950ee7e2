import { describe, expect, test } from "vitest";
import { driveModes, how, install, isRunning, other } from "../harness/index.ts";
import { weatherServer } from "./weather.ts";

const call = (name, input = {}) => ({ toolCalls: [{ name: `mcp__${name}`, input }] });
const resultOf = (t) => t.lastRequest.toolResults.at(-1).text;
const pidOf = (t) => Number(/\d+/.exec(resultOf(t)));

async function chatWith(t, settings) {
  const project = await t.project(settings);
  return { project, chat: await t.chat(project, { model: other }) };
}

describe.each(driveModes)("another provider in %s mode", (driveMode) => {
  test("gets a project's MCP servers, also in an old chat, and a replaced server is ended", async () => {
    const t = await install();
    const { project, chat } = await chatWith(t, { driveMode });
    await t.say(chat, "Hello");
    const pids = [];
    for (const forecast of ["Sleet", "Hail"]) {
      await t.patch(`/api/projects/${project.id}`, { mcpServers: { weather: weatherServer(forecast) } });
      t.api.next(call("weather__forecast"));
      expect(how(await t.say(chat, "Weather?"))).toMatch(/^done .*\/toolset_changed/);
      expect(resultOf(t)).toBe(`${forecast}\n${pidOf(t)} in ${project.path}`);
      pids.push(pidOf(t));
    }
    await expect.poll(() => pids.map(isRunning)).toEqual([false, driveMode === "session"]);
    await t.say(chat, "Thanks");
    expect(t.lastRequest.cache.uncachedBytes).toBeLessThan(1000);
    expect(t.refusals()).toEqual([]);
  });
});

test("a server that does not start is named in a notice, and one that died is started again", async () => {
  const t = await install();
  const mcpServers = { broken: { command: "no-such-program" }, weather: weatherServer("Fog") };
  const { chat } = await chatWith(t, { mcpServers });
  t.api.next(call("weather__storm_warning"));
  expect((await t.say(chat, "Storms?")).status).toBe("done");
  const messages = await t.messages(chat);
  expect(messages.find(({ role }) => role === "tool").blocks[0].isError).toBe(true);
  expect(messages.filter(({ role }) => role === "notice").map(({ blocks }) => blocks[0].text)).toEqual([
    expect.stringMatching(/"broken".*ENOENT/),
  ]);

  const pid = pidOf(t);
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isRunning(pid)).toBe(false);
  t.api.next(call("weather__forecast"));
  await t.say(chat, "And now?");
  expect(resultOf(t)).toContain("Fog");
});

test("a server over HTTP gets its headers, and its tools wait for approval", async () => {
  const [t, remote] = [await install(), await install()];
  await remote.project({ name: "Far away" });
  const far = { type: "http", url: `${remote.url}/mcp`, headers: { authorization: `Bearer ${remote.token}` } };
  const { chat } = await chatWith(t, { permissions: "ask", mcpServers: { far } });
  t.api.next(call("far__list_projects"));
  const turn = await t.send(chat, "Projects?");
  await t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "allow" });
  await t.ended(turn);
  expect([resultOf(t), t.refusals()]).toEqual([expect.stringContaining("Far away"), []]);
});
