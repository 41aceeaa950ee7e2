import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, courseOf, familyOf, selfDriving, whenAsked } from "../agents/clients.ts";
import { how, install, timesSent } from "../harness/index.ts";
import { addTrigger, curate, faultsOf, leapDay, runNow } from "./steps.ts";

test("a chat keeps its history and cache though a trigger, a child and the curator ran in between", async () => {
  const t = await install();
  const project = await selfDriving(t);
  const chat = await t.chat(project);
  await t.say(chat, "The codeword is kiwi");
  const before = t.lastRequest;

  whenAsked(t, {
    "You are the curator": "<overview>All about medlars.</overview>",
    "<result>": "Noted.",
    "Check the build": calls(["fork_chat", { chatId: chat.id, text: "Count the pears" }]),
  });
  const run = { id: (await runNow(t, await addTrigger(t, project, { cron: leapDay }))).chatId };
  await courseOf(t, run).toEqual(["trigger done", "child done"]);
  const [, child] = (await familyOf(t, run)).chats;
  await courseOf(t, child).toEqual(["parent done"]);
  await t.patch(`/api/projects/${project.id}/curator`, { enabled: true });
  expect((await curate(t, project)).error).toBe(null);
  expect(readFileSync(join(project.path, "OVERVIEW.md"), "utf8")).toContain("medlars");

  async function goesOn(continued) {
    expect(how(await t.say(chat, "What was the codeword?"))).toBe(continued);
    const after = t.lastRequest;
    const sent = ["You said: The codeword is kiwi", "Check the build", "Count the pears", "medlars", "the curator"];
    expect(sent.map((text) => timesSent(after, text))).toEqual([1, 0, 0, 0, 0]);
    expect([after.body.model, after.body.system, after.tools]).toEqual([
      before.body.model,
      before.body.system,
      before.tools,
    ]);
    expect(after.cache.uncachedBytes).toBeLessThan(1000);
  }
  await goesOn("done delta/prefix_matched");
  // Only an agent that starts again reads the transcript, which the others could have disturbed.
  await t.restart();
  await goesOn("done reattach/session_shutdown");
  await courseOf(t, chat).toEqual(["user done", "user done", "user done"]);
  expect([...t.refusals(), ...faultsOf(t)]).toEqual([]);
});
