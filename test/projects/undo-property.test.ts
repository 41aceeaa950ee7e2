import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bash, install, other } from "../harness/index.ts";
import { chanceOf } from "../simulation/chance.ts";
import { fingerprint, read } from "./repositories.ts";
import { preview, restore, startCommand, tool, undo } from "./restoring.ts";

const seeds = Array.from({ length: Number(process.env.UNDO_SEEDS ?? 2) }, (_, index) => index + 1);
const names = ["a.txt", "b.txt", "c.txt", "d.txt"];

/** Every line is written once, by one author, so each can be followed through the folder and the copies. */
test.each(seeds)("seed %i: a restore takes no line of another's unless it was ticked, and keeps that", async (seed) => {
  const t = await install();
  const chance = chanceOf(seed);
  const path = t.folder({ "a.txt": "user a\n", "b.txt": "user b\r\n" });
  const project = await t.project({ path });
  /** Each chat with the turns of its branch, and the lines that each of those wrote. */
  const agents = [];
  for (const name of ["one", "two"]) agents.push({ name, chat: await t.chat(project, { model: other }), turns: [] });
  let count = 0;
  const linesOf = (folder, name) => (existsSync(join(folder, name)) ? read(folder, name).split(/(?<=\n)/) : []);
  const allLines = () => readdirSync(path).flatMap((name) => linesOf(path, name).map((line) => ({ name, line })));
  const withLine = (name, line) => {
    const lines = linesOf(path, name);
    return lines.toSpliced(chance.below(lines.length + 1), 0, line).join("");
  };
  const userEdit = (name = chance.pick(names)) => t.folder({ [name]: withLine(name, `user ${count++}\n`) }, path);
  const append = (agent, name = chance.pick(names)) => {
    const line = `${agent.name} ${count++}`;
    return { line: `${line}\n`, command: `echo ${line} >> ${name}` };
  };
  const setPermissions = ({ chat }, permissions) => t.patch(`/api/chats/${chat.id}`, { permissions });

  const steps = {
    user: () => userEdit(),
    async edit(agent) {
      const [name, line] = [chance.pick(names), `${agent.name} ${count++}\n`];
      t.api.next(tool("Write", { file_path: name, content: withLine(name, line) }), "Done.");
      agent.turns.push({ id: (await t.say(agent.chat, "Write")).id, lines: [line] });
    },
    async approval(agent, neighbour) {
      const { line, command } = append(agent);
      await setPermissions(agent, "ask");
      t.api.next(bash(command));
      const turn = await t.send(agent.chat, "Ask");
      const { id } = await t.approval(agent.chat);
      userEdit();
      await steps.edit(neighbour);
      const decision = chance.pick(["allow", "deny", "stop"]);
      await (decision === "stop" ? t.post(`/api/turns/${turn.id}/stop`) : t.post(`/api/approvals/${id}`, { decision }));
      await t.ended(turn);
      await setPermissions(agent, "allow");
      agent.turns.push({ id: turn.id, lines: decision === "allow" ? [line] : [] });
    },
    async command(agent, neighbour) {
      const name = chance.pick(names);
      const { line, command } = append(agent, name);
      const { turn, finish } = await startCommand(t, agent.chat, command);
      userEdit(chance.pick(names.filter((each) => each !== name)));
      if (chance.oneIn(2)) await steps.edit(neighbour);
      if (chance.oneIn(2)) await t.post(`/api/turns/${turn.id}/stop`);
      await finish();
      agent.turns.push({ id: turn.id, lines: [line] });
    },
    async restore(agent) {
      if (agent.turns.length === 0) return;
      const from = chance.below(agent.turns.length);
      const to = { beforeTurn: agent.turns[from].id };
      const undone = agent.turns.slice(from).flatMap(({ lines }) => lines);
      const { files, unticked } = await preview(t, agent.chat, to);
      const include = unticked.map((file) => file.path).filter(() => chance.oneIn(2));
      const exclude = files.map((file) => file.path).filter((name) => !include.includes(name) && chance.oneIn(5));
      const [before, printBefore] = [allLines(), fingerprint(path)];
      const { id, backup, skipped } = await restore(t, agent.chat, to, { include, exclude });

      for (const { name, line } of before) {
        const isThere = linesOf(path, name).includes(line);
        if (!isThere) expect(linesOf(backup, name), `the copy of ${name}`).toContain(line);
        if (undone.includes(line)) expect(isThere, `the agent's ${line}`).toBe(skipped.includes(name));
        else if (!include.includes(name)) expect(isThere, `another's ${line}`).toBe(true);
      }
      for (const name of exclude) expect(fingerprint(path)[name]).toBe(printBefore[name]);
      if (id && chance.oneIn(3)) {
        await undo(t, agent.chat);
        expect(fingerprint(path)).toEqual(printBefore);
      } else agent.turns.length = from;
    },
  };

  for (let round = 0; round < 5; round++) {
    for (let step = 0; step < 3; step++) {
      const pair = chance.oneIn(2) ? agents : agents.toReversed();
      await steps[chance.weighted({ user: 2, edit: 2, approval: 1, command: 1 })](...pair);
    }
    await steps.restore(chance.pick(agents));
  }
});
