import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { bash, other } from "../harness/index.ts";
import { button, countOf, flawsOf, gate, log, marks, say, send, sharedWeb, textOf, tool } from "./app.ts";
import { desktop, phone } from "./chromium.ts";
import { png } from "./pictures.ts";

const web = sharedWeb();
const row = (page, name) => log(page).getByRole("button", { name });
const card = (page, name) => row(page, name).locator("+ div");

test("Markdown has highlighted code, tables and copy buttons, and thinking is folded", async () => {
  const { page } = await web.openChat(phone, { model: other });
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  const code = `const answer = "${"wide ".repeat(60)}";`;
  const text = `## Plan &amp; more\n\n- [x] done\n\n| a | b |\n|---|--:|\n| 1 | ${"x".repeat(200)} |\n\n\`\`\`ts\n${code}\n\`\`\`\n\n${"y".repeat(300)}`;
  web.it.api.next({ thinking: "First line.\n\nA private aside.", text });
  await say(page, "write");

  await log(page).getByRole("heading", { name: "Plan & more" }).waitFor();
  await log(page).getByRole("cell", { name: "1" }).waitFor();
  await textOf(log(page).locator("code [style*=keyword]").first()).toBe("const");
  await button(page, "Copy code").click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(code);
  await textOf(log(page)).not.toContain("A private aside.");
  await row(page, /^Thinking/).click();
  await textOf(log(page)).toContain("A private aside.");
  expect(await flawsOf(page)).toEqual([]);
});

test("each tool has a card that suits it", async () => {
  const { page, project } = await web.openChat(phone, { files: { "a.ts": "keep\nold\n", "dot.png": png(40, 30) } });
  const file_path = `${project.path}/a.ts`;
  web.it.api.next(
    tool("Read", { file_path }),
    tool("Edit", { file_path, old_string: "keep\nold", new_string: "keep\nnew\nnewer" }),
    bash("printf '\\033[31mred\\033[0m'; exit 3", { description: "Fail" }),
    bash("seq 30", { description: "Count" }),
    tool("Read", { file_path: `${project.path}/dot.png` }),
    tool("TaskCreate", { subject: "Write it", description: "First" }),
    tool("TaskCreate", { subject: "Test it", description: "Second" }),
    tool("TaskUpdate", { taskId: "1", status: "completed" }),
  );
  await say(page, "work");

  await textOf(row(page, /^Shell Fail/)).toContain("exit 3");
  await countOf(row(page, /^Shell Count/)).toBe(0);
  await textOf(page.getByRole("list", { name: "Files that the turn changed" })).toBe("a.ts +2 −1");
  await row(page, "Read 2 files, ran 2 commands, edited 1 file 1 failed").click();
  await row(page, /^Edit a.ts/).click();
  await row(page, /^Shell Count/).click();
  await textOf(row(page, /^Edit a.ts/)).toContain("+2 −1");
  await textOf(card(page, /^Edit a.ts/)).toBe("keep−old+new+newer");
  await textOf(card(page, /^Shell Fail/)).toMatch(/exit 3red$/);
  await textOf(row(page, /^Shell Count/)).toContain("exit 0");
  await row(page, /^Show \d+ more lines/).click();
  await textOf(card(page, /^Shell Count/)).toContain("282930");
  await expect
    .poll(() =>
      card(page, /^Read dot.png/)
        .locator("img")
        .evaluate((image) => image.naturalWidth),
    )
    .toBe(40);
  await textOf(row(page, /^To do/)).toContain("1 of 2 done");

  await web.it.patch(`/api/chats/${page.url().split("/").at(-1)}`, { model: other });
  web.it.api.next(tool("Grep", { pattern: "new", output_mode: "content" }));
  await say(page, "search");
  await row(page, /^Search new 2 matches/).click();
  await textOf(card(page, /^Search/)).toBe("a.ts2new3newer");
  expect(await flawsOf(page)).toEqual([]);
});

test("a tool call is denied with a reason, allowed once, and allowed always", async () => {
  const { page, project } = await web.openChat(desktop, { model: other, permissions: "ask" });
  const request = (command) => page.getByRole("group", { name: "Approval needed" }).filter({ hasText: command });
  web.it.api.next(bash("touch denied"), bash("touch once"), bash("touch always"), bash("touch always"));
  await send(page, "work");

  await request("touch denied").getByLabel("Note for the agent").fill("Not that one");
  expect(await flawsOf(page)).toEqual([]);
  await button(page, "Deny").click();
  await button(request("touch once"), "Allow").click();
  await button(request("touch always"), "Always allow").click();
  await marks(page).waitFor();
  expect(["denied", "once", "always"].map((name) => existsSync(`${project.path}/${name}`))).toEqual([
    false,
    true,
    true,
  ]);
  expect(web.it.lastRequest.text).toContain("Not that one");
  await textOf(row(page, /^Shell touch denied/)).toContain("Declined");
});

test("a question and a plan are answered in place", async () => {
  const { page } = await web.openChat(phone, { permissions: "plan" });
  const options = ["Red", "Blue"].map((label) => ({ label, description: `All in ${label}` }));
  const questions = [{ question: "Which colours?", header: "Colour", multiSelect: true, options }];
  web.it.api.next(tool("AskUserQuestion", { questions }));
  await send(page, "plan");

  await page.getByRole("checkbox", { name: /^Blue/ }).check();
  await page.getByLabel("Your own answer").fill("Green");
  expect(await flawsOf(page)).toEqual([]);
  // Claude reads the plan from a file that it names.
  const [file_path] = web.it.lastRequest.text.match(/\/\S+\/plans\/[\w-]+\.md/);
  web.it.api.next(tool("Write", { file_path, content: "# Paint it\n\nTwo coats." }), tool("ExitPlanMode", {}));
  await button(page, "Answer").click();
  await page.getByRole("group", { name: "Plan to review" }).getByRole("heading", { name: "Paint it" }).waitFor();
  await button(page, "Approve plan").click();
  await marks(page).waitFor();
  await textOf(row(page, /^Ask/)).toContain("Blue, Green");
  await countOf(button(page, "Permissions: Ask")).toBe(1);
});

test("an error says what to do, and Retry sends the prompt again", async () => {
  const { page, chat } = await web.openChat(desktop, { model: other });
  web.it.api.next({ error: { status: 400, message: "Something odd." } });
  await say(page, "try this");
  const { items } = await web.it.get(`/api/chats/${chat.id}/turns`);
  await textOf(page.getByRole("alert")).toContain(`${items[0].error.detail} ${items[0].error.remedy}`);
  await button(page, "Retry").click();
  await textOf(log(page)).toContain("You said: try this");
  await countOf(page.getByRole("alert")).toBe(0);
});

test("scrolling follows the stream only while the user is at the end", async () => {
  const { page, project } = await web.openChat(phone, { model: other });
  const lines = (word) => Array.from({ length: 60 }, (_, index) => `${word} ${index}`).join("\n\n");
  const toEnd = () =>
    expect.poll(() => log(page).evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight));
  const door = gate(project);
  const first = { text: lines("first"), chunkDelayMs: 2, ...bash("true") };
  web.it.api.next(first, door.reply, { text: lines("second"), chunkDelayMs: 2 });
  await send(page, "long");
  await card(page, "Ran 1 command")
    .getByRole("button", { name: /Wait at the gate.*Running/ })
    .waitFor();
  await toEnd().toBeLessThan(2);

  await log(page).evaluate((box) => box.scrollTo(0, 100));
  await button(page, "Jump to the end").waitFor();
  door.open();
  await marks(page).waitFor();
  expect(await log(page).evaluate((box) => box.scrollTop)).toBe(100);
  await button(page, "Jump to the end").click();
  await toEnd().toBeLessThan(2);
});

test("a subagent's steps are nested and live", async () => {
  const { page, project } = await web.openChat();
  const door = gate(project);
  const task = {
    description: "Look around",
    prompt: "Explore, subagent",
    subagent_type: "general-purpose",
    run_in_background: false,
  };
  web.it.api.next(tool("Agent", task), door.reply, "Nothing to report.");
  await send(page, "delegate");
  await card(page, /^Agent Look around/)
    .getByRole("button", { name: /Wait at the gate.*Running/ })
    .waitFor();
  door.open();
  await marks(page).first().waitFor();
  await row(page, /^Agent Look around 1 tool call$/).click();
  await textOf(card(page, /^Agent/)).toContain("Nothing to report.");
});

test("a background task is listed, and the turn that its end starts shows like any other", async () => {
  const { page, project } = await web.openChat();
  const door = gate(project, { run_in_background: true });
  web.it.api.next(door.reply, "Started.", "The task has ended.");
  await say(page, "in the background");
  await textOf(page.getByRole("list", { name: "Background tasks" })).toContain("Wait at the gate");
  door.open();
  await countOf(marks(page)).toBe(2);
  await textOf(log(page).getByRole("article").last()).toMatch(/went on by itself.*completed.*The task has ended\./);
  await countOf(page.getByRole("list", { name: "Background tasks" })).toBe(0);
});

test("a background task is stopped between turns", async () => {
  const { page, project } = await web.openChat();
  web.it.api.next(gate(project, { run_in_background: true }).reply);
  await say(page, "in the background");
  await button(page, "Stop background tasks").click();
  await countOf(page.getByRole("list", { name: "Background tasks" })).toBe(0);
});

test("a tool of an MCP server gets the general card", async () => {
  const { page } = await web.openChat();
  web.it.api.next(tool("mcp__tracker__find_ticket", { query: "login bug" }));
  await say(page, "look it up");
  await textOf(card(page, /^tracker · find_ticket login bug/)).toContain('"query": "login bug"');
});

test("earlier pages load on the way up, and what is being read stays in place", async () => {
  const chat = await web.it.chat(undefined, { model: other });
  for (let number = 0; number < 30; number++) await web.it.say(chat, `number ${number}.`);
  const page = await web.open(`/chats/${chat.id}`);
  await countOf(marks(page)).toBe(25);
  const anchor = log(page).getByText("You said: number 5.");
  const top = await anchor.evaluate((element) => {
    element.closest("[role=log]").scrollTo(0, 0);
    return element.getBoundingClientRect().top;
  });
  await countOf(marks(page)).toBe(30);
  expect(Math.abs((await anchor.boundingBox()).y - top)).toBeLessThan(2);
});
