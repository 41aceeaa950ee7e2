import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { bash, claude, how, install, other } from "./harness/index.ts";

async function asking(model, settings = {}) {
  const t = await install();
  const project = await t.project({ permissions: "ask", ...settings });
  const chat = await t.chat(project, { model });
  const answer = async (body) => t.post(`/api/approvals/${(await t.approval(chat)).id}`, body);
  const has = (file) => existsSync(join(project.path, file));
  const write = (file) => ({
    toolCalls: [{ name: "Write", input: { file_path: join(project.path, file), content: "x" } }],
  });
  return { t, project, chat, answer, has, write };
}

describe.each([claude, other])("on %s", (model) => {
  test("a call waits; allow once lets only it through, and deny tells the agent why", async () => {
    // A batch project closes its agent when it is idle, which one that waits must not count as.
    const { t, chat, answer, has } = await asking(model, { driveMode: "batch" });
    t.api.next(bash("touch one"), bash("touch two"));
    const turn = await t.send(chat, "Touch both");
    const first = await t.approval(chat);
    expect(first.request).toMatchObject({ kind: "tool", tool: "Bash", input: { command: "touch one" } });
    const { seen } = await t.follow(`/api/chats/${chat.id}/events`);
    const steps = () => seen.flatMap(({ approval, message }) => approval?.status ?? message?.blocks.at(-1).type ?? []);
    await expect.poll(steps).toEqual(["text", "tool_call", "pending"]);
    expect([has("one"), (await t.get(`/api/chats/${chat.id}`)).status]).toEqual([false, "waiting"]);

    await answer({ decision: "allow" });
    expect((await t.request("POST", `/api/approvals/${first.id}`, { decision: "deny" })).status).toBe(409);
    await answer({ decision: "deny", reason: "Two is too many" });
    expect((await t.ended(turn)).status).toBe("done");
    expect([has("one"), has("two")]).toEqual([true, false]);
    expect(t.lastRequest.toolResults).toMatchObject([{ text: expect.stringContaining("Two is too many") }]);
  });

  test("always allow holds in the same turn, and in another chat after a restart", async () => {
    const { t, project, chat, answer, has, write } = await asking(model);
    t.api.next(bash("node --version > v"), write("a"), bash("node --version > v"), write("b"));
    const turn = await t.send(chat, "Go");
    await answer({ decision: "always" });
    await answer({ decision: "always" });
    expect((await t.get(`/api/turns/${turn.id}?wait=15`)).status).toBe("done");

    await t.restart();
    t.api.next(write("c"));
    const later = await t.send(await t.chat(project, { model }), "Go");
    expect((await t.get(`/api/turns/${later.id}?wait=15`)).status).toBe("done");
    expect(["v", "a", "b", "c"].map(has)).toEqual([true, true, true, true]);
  });

  test("a stop withdraws the request, runs nothing, and leaves the chat usable", async () => {
    const { t, chat, has } = await asking(model);
    t.api.next(bash("touch never"));
    await t.send(chat, "Touch it");
    await t.approval(chat);
    expect((await t.post(`/api/chats/${chat.id}/stop`)).turn.status).toBe("stopped");

    await expect.poll(async () => (await t.get("/api/approvals")).items).toEqual([]);
    expect(how(await t.say(chat, "Something else"))).toBe("done delta/prefix_matched");
    expect([has("never"), t.refusals()]).toEqual([false, []]);
  });

  test("acceptEdits lets an edit through, and permissions that are tightened hold at once", async () => {
    const { t, chat, has, write } = await asking(model, { permissions: "acceptEdits" });
    t.api.next(write("free"), "Done.", write("guarded"));
    expect(how(await t.say(chat, "Write"))).toBe("done bootstrap/new_chat");
    await t.patch(`/api/chats/${chat.id}`, { permissions: "ask" });
    await t.send(chat, "Write again");
    expect((await t.approval(chat)).request.tool).toBe("Write");
    expect([has("free"), has("guarded")]).toEqual([true, false]);
  });

  test("a plan waits for approval, which ends plan mode", async () => {
    const { t, chat, answer, has, write } = await asking(model, { permissions: "allow" });
    await t.patch(`/api/chats/${chat.id}`, { permissions: "plan" });
    const plan = "1. Write the file";
    const steps = [{ toolCalls: [{ name: "ExitPlanMode", input: { plan } }] }, write("planned"), "Done."];
    t.api.use(({ text }) => {
      // Claude reads the plan from a file that it names.
      const file = model === claude && !text.includes(plan) && text.match(/\/\S+\/plans\/[\w-]+\.md/)?.[0];
      return file ? { toolCalls: [{ name: "Write", input: { file_path: file, content: plan } }] } : steps.shift();
    });
    const turn = await t.send(chat, "Plan it");
    expect((await t.approval(chat)).request).toMatchObject({ kind: "plan", plan });

    await answer({ decision: "allow" });
    expect((await t.ended(turn)).status).toBe("done");
    expect([has("planned"), (await t.get(`/api/chats/${chat.id}`)).permissions]).toEqual([true, null]);
  });
});

test("the agent's question is asked even where tools need no approval, and its answer reaches the model", async () => {
  const { t, chat, answer } = await asking(claude, { permissions: "allow" });
  const options = ["Tea", "Coffee"].map((label) => ({ label, description: label }));
  const questions = [{ question: "Which drink?", header: "Drink", multiSelect: false, options }];
  t.api.next({ toolCalls: [{ name: "AskUserQuestion", input: { questions } }] });
  const turn = await t.send(chat, "Ask me");
  const { id, request } = await t.approval(chat);
  expect(request).toMatchObject({ kind: "question", questions });
  expect((await t.request("POST", `/api/approvals/${id}`, { decision: "allow" })).status).toBe(400);

  await answer({ decision: "allow", answers: { "Which drink?": "Cocoa" } });
  await t.ended(turn);
  expect(t.lastRequest.toolResults[0].text).toContain("Cocoa");
});
