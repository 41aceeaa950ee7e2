import { expect, test } from "vitest";
import { codex, command, installWithCodex } from "./harness/codex.ts";
import { bash, claude, install, isRunning, other } from "./harness/index.ts";

const serve = (name) => `sh -c 'echo $$ > ${name}; while :; do echo ${name} serves; sleep 0.2; done'`;

test.each([
  [claude, install, (line) => bash(line, { run_in_background: true })],
  [codex, installWithCodex, (line) => command(line, { yield_time_ms: 250 })],
  [other, install, (line) => bash(`${line} &`)],
])(
  "on %s each background command shows its output and stops alone, also after its agent",
  async (model, start, call) => {
    const t = await start();
    const project = await t.project();
    const chat = await t.chat(project, { model });
    const names = ["first", "second", "third"];
    t.api.next(...names.map((name) => call(serve(name))));
    await t.say(chat, "Serve");
    const pids = await Promise.all(names.map((name) => t.pidIn(project, name)));
    const path = `/api/chats/${chat.id}/tasks`;
    const listed = async () => (await t.get(path)).items;

    async function stop(name, running) {
      const { id } = (await listed()).find(({ description }) => description.includes(name));
      await expect.poll(async () => (await t.get(`${path}/${id}/output`)).text).toContain(`${name} serves`);
      await t.post(`${path}/${id}/stop`);
      await expect.poll(() => pids.map(isRunning)).toEqual(running);
      await expect.poll(listed).toHaveLength(running.filter(Boolean).length);
    }
    await stop("first", [false, true, true]);
    await t.say(chat, "And you?", { model: model === claude ? other : claude });
    await stop("second", [false, false, true]);
  },
);
