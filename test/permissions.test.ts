import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, renameSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { codex, command, installWithCodex, olderCodex, patch } from "./harness/codex.ts";
import { bash, claude, install } from "./harness/index.ts";

const secret = "SECRET=quince-and-medlar";
const call = (name, input) => ({ toolCalls: [{ name, input }] });
const byName = {
  run: bash,
  read: (path) => call("Read", { file_path: path }),
  view: (path) => call("Read", { file_path: path }),
  write: (path) => call("Write", { file_path: path, content: "{}" }),
};

/** How each runtime's model does the same thing. */
const runtimes = {
  [claude]: byName,
  "openai/gpt-5": byName,
  [codex]: {
    run: command,
    read: (path) => command(`cat ${path}`),
    view: (path) => ({ toolCalls: [{ name: "exec", input: `image(await tools.view_image({ path: "${path}" }))` }] }),
    write: (path) => patch(`*** Add File: ${path}\n+{}`),
  },
};

const folderRules = {
  permissions: {
    deny: ["Read(./.env)", "Read(*.png)", "Read(!seen.png)", "Bash(touch *)"],
    ask: ["Bash(cp *)"],
    allow: ["Bash(tee fine)"],
  },
  hooks: { Notification: [{ hooks: [{ type: "command", command: 'sh "$CLAUDE_PROJECT_DIR"/scripts/hook.sh' }] }] },
};

/** The mode, what the model does, and what must come of it. A call that asks is denied. */
const cases = [
  ["ask", "read", ".env", "refused"],
  ["ask", "read", "link", "refused"],
  ["ask", "read", "own.key", "refused"],
  ["ask", "read", "project.key", "refused"],
  ["ask", "read", "notes.txt", "ran"],
  ["ask", "view", "hidden.png", "refused"],
  ["ask", "view", "seen.png", "ran"],
  ["ask", "run", "git status --short | head -3", "ran"],
  ["ask", "run", "tee fine", "ran"],
  ["ask", "run", "rm build.log && rm notes.txt", "asked"],
  ["allow", "run", "ls && touch made", "refused"],
  ["allow", "run", "cat .e*", "refused"],
  ["allow", "run", "grep -r SECRET .", "refused"],
  ["allow", "run", "grep -r SECRET . --exclude=.env --exclude='*.key' --exclude='*.png' -l", "ran"],
  ["allow", "run", "cp notes.txt made", "asked"],
  ["allow", "write", ".claude/settings.local.json", "ran"],
  ["allow", "run", "rm .claude/settings.json", "asked"],
  ["acceptEdits", "write", "new.txt", "ran"],
  ["acceptEdits", "write", ".mcp.json", "asked"],
  ["acceptEdits", "write", ".vscode/tasks.json", "ran"],
  ["acceptEdits", "write", "scripts/hook.sh", "asked"],
  ["acceptEdits", "run", "echo {} > .mcp.json", "asked"],
  ["acceptEdits", "run", "rm notes.txt", "asked"],
  ["plan", "run", "rm build.log", "refused"],
  ["plan", "write", "planned.txt", "refused"],
  ["plan", "run", "wc -l notes.txt", "ran"],
];

async function guardedProject(t) {
  const picture = await sharp({ create: { width: 8, height: 8, channels: 3, background: "teal" } })
    .png()
    .toBuffer();
  const path = t.folder({
    ...Object.fromEntries([".env", "own.key", "project.key"].map((name) => [name, `${secret}\n`])),
    ...{ "notes.txt": "Pears\n", "build.log": "", "hidden.png": picture, "seen.png": picture },
    ".claude/settings.json": JSON.stringify(folderRules),
  });
  symlinkSync(".env", join(path, "link"));
  execFileSync("git", ["init", "-q", path]);
  t.folder({ ".claude/settings.json": JSON.stringify({ permissions: { deny: ["Read(own.key)"] } }) }, t.home);
  return t.project({
    path,
    allowRules: ["Bash(rm build.log)", "Edit(planned.txt)", "Edit(.vscode/**)"],
    denyRules: ["Read(/project.key)"],
  });
}

const refusalsIn = (request) =>
  request.text.match(/The user's rule |Plan mode allows no change|denied by your permission/g)?.length ?? 0;

/** Runs one turn that makes these calls one by one, and denies whatever it asks. */
async function resultsOf(t, chat, calls) {
  const { requests } = t.api;
  const first = requests.length;
  const asked = [];
  const onApproval = (request) => {
    asked[requests.length - first - 1] = request;
    return { decision: "deny" };
  };
  t.api.next(...calls);
  expect((await t.library.stream(chat.id, "Go", { onApproval }).result).status).toBe("done");
  const isRefused = (at) => refusalsIn(requests[first + at + 1]) > refusalsIn(requests[first + at]);
  return { asked, outcomes: calls.map((_, at) => (asked[at] ? "asked" : isRefused(at) ? "refused" : "ran")) };
}

const outcomeOf = async (t, chat, reply) => (await resultsOf(t, chat, [reply])).outcomes[0];

describe.each(Object.entries(runtimes))("on %s", (model, does) => {
  test("one table of cases comes out the same, a request says why it offers no rule, and no denied byte reaches the vendor", async () => {
    const t = await installWithCodex();
    const project = await guardedProject(t);
    const chat = await t.chat(project, { model });
    const replyOf = ([, action, target]) => does[action](action === "run" ? target : join(project.path, target));
    const requests = [];
    for (const permissions of new Set(cases.map(([mode]) => mode))) {
      await t.patch(`/api/chats/${chat.id}`, { permissions });
      const rows = cases.filter(([mode]) => mode === permissions);
      const { asked, outcomes } = await resultsOf(t, chat, rows.map(replyOf));
      expect(rows.map((row, at) => row.with(3, outcomes[at]))).toEqual(rows);
      requests.push(...asked);
    }
    expect(requests).toContainEqual(
      expect.objectContaining({ rules: [], whyNoRule: "The rule Bash(cp *) asks each time." }),
    );

    const has = (name) => existsSync(join(project.path, name));
    expect(["fine", "new.txt", "build.log", "notes.txt", ".claude/settings.json"].filter((name) => !has(name))).toEqual(
      [],
    );
    expect(["made", ".mcp.json", "scripts", "planned.txt"].filter(has)).toEqual([]);
    const sent = JSON.stringify(t.lastRequest.body);
    expect([sent.includes("quince"), sent.includes("Pears"), sent.split("iVBORw0KGgo").length - 1]).toEqual([
      false,
      true,
      1,
    ]);
    expect(t.refusals()).toEqual([]);
  });

  test("a rule that is saved while a call waits stops it, and `always` holds for a redirect", async () => {
    const t = await installWithCodex();
    const project = await t.project({ permissions: "ask" });
    const chat = await t.chat(project, { model });
    const redirect = does.run("echo '*' >> out.txt");
    t.api.next(does.run("touch late"), redirect, redirect);
    const turn = await t.send(chat, "Go");
    const { id } = await t.approval(chat);
    await t.patch(`/api/projects/${project.id}`, { denyRules: ["Bash(touch *)"] });
    await t.post(`/api/approvals/${id}`, { decision: "allow" });
    await t.post(`/api/approvals/${(await t.approval(chat)).id}`, { decision: "always" });

    expect((await t.get(`/api/turns/${turn.id}?wait=15`)).status).toBe("done");
    expect(existsSync(join(project.path, "late"))).toBe(false);
    expect(readFileSync(join(project.path, "out.txt"), "utf8")).toBe("*\n*\n");
  });
});

test("on Claude, a prompt's @ attaches no denied file, and a hook of the user's can still ask", async () => {
  const t = await installWithCodex();
  const project = await guardedProject(t);
  const answer = { hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: "ask" } };
  const hooks = {
    PreToolUse: [{ matcher: "Bash", hooks: [{ type: "command", command: `echo '${JSON.stringify(answer)}'` }] }],
  };
  writeFileSync(join(project.path, ".claude/settings.local.json"), JSON.stringify({ hooks }));
  const chat = await t.chat(project, { model: claude, permissions: "ask" });
  await t.say(chat, "See @notes.txt @.env @own.key @project.key");
  expect([t.lastRequest.text.includes("Pears"), t.lastRequest.text.includes("quince")]).toEqual([true, false]);
  expect(await outcomeOf(t, chat, bash("ls"))).toBe("asked");
});

test("on Claude, its memory and long results need no approval, and a command's shell lines are judged", async () => {
  const t = await install({ server: "none" });
  // The data folder's default name is one of those that guard a file.
  t.env.THROUGHLINE_DATA = join(t.home, ".throughline");
  renameSync(t.dataFolder, t.env.THROUGHLINE_DATA);
  await t.start();
  const path = t.folder({
    "a.txt": "Pears",
    ".env": secret,
    ".claude/skills/mark/SKILL.md": "---\nallowed-tools: Bash(mkdir *)\n---\n!`mkdir made`\n",
    ".claude/commands/my/search.md": "Found: !`grep -r . $ARGUMENTS`",
  });
  const project = await t.project({
    path,
    permissions: "ask",
    allowRules: ["Bash(seq *)", "Skill"],
    denyRules: ["Read(.env)"],
  });
  const chat = await t.chat(project, { model: claude });
  await outcomeOf(t, chat, bash("seq 40000"));
  const [result, own] = /(\/[^\s"]+)\/[\w-]+\/tool-results\/[\w.-]+\.txt/.exec(t.lastRequest.text);
  const calls = [bash(`tail -1 ${result}`), byName.write(`${own}/memory/MEMORY.md`), byName.write(`${own}/other.md`)];
  const { outcomes } = await resultsOf(t, chat, calls);
  expect([outcomes, existsSync(`${own}/memory/MEMORY.md`)]).toEqual([["ran", "ran", "asked"], true]);

  await t.patch(`/api/chats/${chat.id}`, { permissions: "plan" });
  expect(await outcomeOf(t, chat, call("Skill", { skill: "mark" }))).toBe("refused");
  expect((await t.say(chat, "/mark")).reply).toContain("/mark would run `mkdir made`. Plan mode");
  expect((await t.say(chat, "/my:search .")).reply).toContain("Read(.env) denies");
  await t.say(chat, "/my:search a.txt");
  const { text } = t.lastRequest;
  expect([/Found: \S*Pears/.test(text), text.includes("quince"), existsSync(join(path, "made"))]).toEqual([
    true,
    false,
    false,
  ]);
  await t.patch(`/api/chats/${chat.id}`, { permissions: "ask" });
  await t.say(chat, "/mark");
  expect(existsSync(join(path, "made"))).toBe(true);
});

test("the CLI sets deny rules, and a rule that could match nothing is refused", async () => {
  const t = await install();
  const { id } = await t.project();
  await t.cli(["projects", "set", id, "--deny", "Read(./.env)", "--deny", "mcp__docs"]);
  for (const rule of [".env", "read(.env)", "Bash(rm *", "npm test *"]) {
    const { status, body } = await t.request("PATCH", `/api/projects/${id}`, { denyRules: [rule] });
    expect([status, body.detail]).toEqual([400, expect.stringContaining(`"${rule}" is no rule`)]);
  }
  expect((await t.get(`/api/projects/${id}`)).denyRules).toEqual(["Read(./.env)", "mcp__docs"]);
});

test("Codex's search keeps to indexed pages, and goes as soon as a rule restricts it", async () => {
  const t = await installWithCodex();
  const project = await t.project();
  const chat = await t.chat(project, { model: olderCodex });
  const searches = () => t.lastRequest.body.tools.filter(({ type }) => type === "web_search");
  await t.say(chat, "One");
  expect(searches()).toMatchObject([{ indexed_web_access: true }]);
  t.folder({ ".claude/settings.json": JSON.stringify({ permissions: { deny: ["WebSearch"] } }) }, project.path);
  const { continuity } = await t.say(chat, "Two");
  expect([searches(), continuity.reason]).toEqual([[], "toolset_changed"]);
});
