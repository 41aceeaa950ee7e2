import { expect, test } from "vitest";
import { codex, command, installWithCodex } from "./harness/codex.ts";
import { bash, claude, install, other } from "./harness/index.ts";

test.each([claude, codex, "openai/gpt-5"])("on %s, a call that did not fail is stopped or declined", async (model) => {
  const t = await installWithCodex();
  const run = model === codex ? command : bash;
  const project = await t.project({ denyRules: ["Bash(rm *)"] });
  const chat = await t.chat(project, { model });
  async function turnOf(line, permissions, meanwhile) {
    await t.patch(`/api/chats/${chat.id}`, { permissions });
    t.api.next(run(line));
    const turn = await t.send(chat, "Run it");
    await meanwhile?.(() => t.post(`/api/turns/${turn.id}/stop`));
    await t.ended(turn);
  }
  await turnOf("echo $$ > pid; sleep 60", "allow", (stop) => t.pidIn(project).then(stop));
  await turnOf("rm x", "allow");
  await turnOf("touch a", "ask", (stop) => t.approval(chat).then(stop));
  await turnOf("touch b", "ask", async () =>
    t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "deny", reason: "Not now" }),
  );
  await turnOf("touch c", "plan");

  const { stdout } = await t.cli(["show", chat.id]);
  // Codex's calls are steps of its script.
  const lines = stdout.match(model === codex ? /(?<=^ {6}✗ ).*/gm : /(?<=^ {2}✗ ).*/gm);
  expect(lines).toEqual([
    "Stopped.",
    "Declined. The rule Bash(rm *) denies this call.",
    "Stopped.",
    "Declined. Not now",
    "Declined. Plan mode allows no change.",
  ]);
  expect(stdout).not.toMatch(/✗ (?!Stopped|Declined)/);
});

test("on Claude, an MCP server that cannot start gets one notice, with its name and the cause", async () => {
  const t = await install();
  const chat = await t.chat(await t.project({ mcpServers: { broken: { command: "/no/such/program" } } }));
  await t.say(chat, "One");
  expect((await t.say(chat, "Two")).continuity.kind).toBe("delta");
  const notices = (await t.messages(chat)).filter(({ role }) => role === "notice");
  expect(notices.map(({ blocks }) => blocks[0].text)).toEqual([
    expect.stringMatching(/^The MCP server "broken" gave no tools \(ENOENT.*\/no\/such\/program\)/),
  ]);
});

test("Claude's 401 and 429 come in the provider's words, and the turns that follow claim no start and no cache miss", async () => {
  const t = await install();
  const chat = await t.chat();
  async function failWith(status, retryAfter = undefined) {
    t.api.next({ error: { status, message: "Words of the provider.", retryAfter } });
    expect((await t.say(chat, "One")).error).toMatchObject({
      detail: expect.stringContaining(`: Words of the provider (HTTP ${status}).`),
      blockedAccount: "default",
    });
    const { stderr } = await t.cli(["send", "--chat", chat.id, "Two"], { env: { TZ: "Asia/Tokyo" } });
    expect(stderr).toContain("[failed · not run");
    expect(stderr).not.toMatch(/\d\dZ|process/);
    await t.post("/api/accounts/default/unblock");
  }
  await failWith(401);
  await failWith(429, 600);
  const { stdout } = await t.cli(["explain", chat.id]);
  expect(stdout.match(/> Two\n {2}The turn ended before it was given to an agent.*\n {2}claude/g)).toHaveLength(2);

  expect(await t.say(chat, "Three ".repeat(3000))).toMatchObject({ status: "done", continuity: { cacheMiss: null } });
  expect((await t.say(chat, "Four", { model: other })).continuity.cacheMiss.reason).toBe("other_model");
});
