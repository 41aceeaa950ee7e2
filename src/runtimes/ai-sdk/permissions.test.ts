import { existsSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { startChat, type TestChat } from "./chat.fixture.ts";

/** Denies whatever asks, so nothing runs that a rule did not let through. */
async function asks(chat: TestChat, name: string, input: object): Promise<boolean> {
  const before = chat.asked.length;
  chat.answer = () => ({ decision: "deny" });
  const result = await chat.call(name, input);
  const asked = chat.asked.length > before;
  expect(result.includes("did not allow")).toBe(asked);
  return asked;
}

const writing = (file_path: string): object => ({ file_path, content: "new" });

test("reading is free inside the folder, and asks wherever a path really leads out", async () => {
  const chat = await startChat();
  chat.write("..inside", "in");
  chat.write("../project-two/secret", "out");
  symlinkSync("../project-two", join(chat.folder, "link"));

  expect(await asks(chat, "Read", { file_path: join(chat.folder, "..inside") })).toBe(false);
  expect(await asks(chat, "Read", { file_path: "../project-two/secret" })).toBe(true);
  expect(await asks(chat, "Read", { file_path: "link/secret" })).toBe(true);
  expect(await asks(chat, "Grep", { pattern: "out", path: "link" })).toBe(true);
  expect(await asks(chat, "Glob", { pattern: "../**" })).toBe(true);
  expect(await chat.call("Grep", { pattern: "out" })).toBe("Nothing matches.");
  expect(await chat.call("Glob", { pattern: "{../project-two,link}/*" })).toBe("No file matches.");
});

test("a denial's reason reaches the model, and nothing is written", async () => {
  const chat = await startChat();
  chat.answer = () => ({ decision: "deny", reason: "Use the docs folder." });
  expect(await chat.call("Write", writing("a"))).toContain("Use the docs folder.");
  expect(chat.asked).toMatchObject([{ kind: "tool", tool: "Write", input: writing("a"), rules: ["Edit(./**)"] }]);
  expect(existsSync(join(chat.folder, "a"))).toBe(false);
});

test.each([{ permissions: "acceptEdits" as const }, { allowRules: ["Edit(./**)"] }])(
  "%j lets through edits inside the folder, and nothing else",
  async (settings) => {
    const chat = await startChat();
    Object.assign(chat.settings, settings);
    symlinkSync("../not-yet", join(chat.folder, "dangling"));

    expect(await asks(chat, "Write", writing("deep/.new"))).toBe(false);
    expect(await asks(chat, "Edit", { file_path: "deep/.new", old_string: "new", new_string: "old" })).toBe(false);
    for (const path of ["../a", "dangling", ".git/hooks/pre-commit"])
      expect(await asks(chat, "Write", writing(path))).toBe(true);
    expect(await asks(chat, "Bash", { command: "touch a" })).toBe(true);
  },
);

test.each([
  ["Bash", { command: "touch \\( $(echo a) *" }],
  ["Read", { file_path: "../a" }],
  ["Grep", { pattern: "a", path: ".." }],
  ["Write", writing(".git/info/exclude")],
])("after `always`, the same call of %s in the same step does not ask", async (name, input) => {
  const chat = await startChat();
  chat.answer = (request) => {
    void chat.session?.apply({ ...chat.settings, allowRules: request.kind === "tool" ? request.rules : [] });
    return { decision: "always" };
  };
  chat.api.next({ toolCalls: [1, 2].map(() => ({ name, input })) });
  await chat.send("Go.");
  expect(chat.lastRequest.toolResults).toHaveLength(2);
  expect(chat.asked).toHaveLength(1);
});

test("searches leave out what a rule guards, and a file that cannot be read stops every tool", async () => {
  const chat = await startChat();
  chat.write("keys/a.txt", "kiwi");
  chat.write("b.txt", "kiwi");
  chat.write(".claude/settings.json", '\ufeff{"permissions": {\r\n// Private\r\n"deny": ["Read(keys/**)",]}}');
  expect(await chat.call("Grep", { pattern: "kiwi" })).toBe(join(chat.folder, "b.txt"));
  expect(await chat.call("Glob", { pattern: "**/*.txt" })).toBe(join(chat.folder, "b.txt"));
  chat.write(".claude/settings.json", '{"permissions": {\n"deny": ["Read(keys/**)"');
  expect(await chat.call("Read", { file_path: "keys/a.txt" })).toMatch(/settings\.json cannot be read .* line 2/);
});

test.each([
  ["Read", { file_path: "sub/a" }, "sub/a"],
  ["Read", { file_path: "sub/a" }, "sub"],
  ["Write", writing("sub/a"), "sub/a"],
  ["Write", writing("sub/new/a"), "sub"],
  ["Edit", { file_path: "sub/a", old_string: "t", new_string: "new" }, "sub"],
  ["Grep", { pattern: "t", path: "sub", output_mode: "content" }, "sub"],
  ["Glob", { pattern: "sub/*" }, "sub"],
])("%s of %j does not follow a link that takes the place of %s after the check", async (name, input, swapped) => {
  const chat = await startChat();
  chat.write("sub/a", "text");
  chat.write("../far/sub/a", "distant");
  chat.write("../far/sub/distant", "");
  chat.write(".claude/settings.json", JSON.stringify({ permissions: { ask: [name] } }));
  chat.answer = () => {
    rmSync(join(chat.folder, swapped), { recursive: true });
    symlinkSync(join(chat.outside, "far", swapped), join(chat.folder, swapped));
    return { decision: "allow" };
  };
  expect(await chat.call(name, input)).not.toContain("distant");
  const far = join(chat.outside, "far/sub");
  expect([chat.asked.length, readdirSync(far), readFileSync(join(far, "a"), "utf8")]).toEqual([
    1,
    ["a", "distant"],
    "distant",
  ]);
});

test("plan mode refuses changes, whatever the rules, until a plan is approved", async () => {
  const chat = await startChat();
  chat.settings = { ...chat.settings, permissions: "plan", allowRules: ["Bash", "Edit"] };
  expect(await chat.call("Write", writing("a"))).toContain("Plan mode allows no change");
  expect(await chat.call("Bash", { command: "touch a" })).toContain("Plan mode allows no change");
  chat.answer = () => ({ decision: "deny", reason: "Too vague." });
  expect(await chat.call("ExitPlanMode", { plan: "Do it." })).toContain("Too vague.");
  expect(existsSync(join(chat.folder, "a"))).toBe(false);

  chat.answer = () => {
    void chat.session?.apply({ ...chat.settings, permissions: "ask" });
    return { decision: "allow" };
  };
  chat.api.next({ toolCalls: [{ name: "ExitPlanMode", input: { plan: "Write a." } }] });
  chat.api.next({ toolCalls: [{ name: "Write", input: writing("a") }] });
  await chat.send("Go.");
  expect(chat.asked).toMatchObject([{ kind: "plan" }, { kind: "plan", plan: "Write a." }]);
  expect(chat.lastRequest.text).toMatch(/Plan mode is on.*approved the plan.*Plan mode is off.*Created/s);
});
