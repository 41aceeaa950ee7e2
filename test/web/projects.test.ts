import { existsSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { bash, other, timesSent } from "../harness/index.ts";
import { git, read, repository } from "../projects/repositories.ts";
import { weatherServer } from "../projects/weather.ts";
import { box, button, countOf, devices, flawsOf, log, say, sharedWeb, sidebar, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";
import { png } from "./pictures.ts";

const web = sharedWeb({ config: { defaultModel: other } });
const link = (scope, name) => scope.getByRole("link", { name, exact: true });
const main = (page) => page.getByRole("main");
const dialog = (page) => page.getByRole("dialog");

async function choose(page, action) {
  await button(page, "Chat actions").click();
  await page.getByRole("menuitem", { name: action }).click();
}

async function openChatIn(path, device) {
  const project = await web.it.project({ path });
  const chat = await web.it.chat(project);
  return { project, chat, page: await web.open(`/chats/${chat.id}`, device) };
}

test.each(devices)("files are browsed, previewed as text only, and pinned (%s)", async (_, device) => {
  const files = {
    "docs/guide.md": "# Guide\n\nRead **this**. <img src=x onerror=alert(1)>",
    "docs/a&b #1.png": png(900, 200),
    "main.ts": `export const line = "${"long ".repeat(60)}";\n`,
  };
  const { page, project } = await openChatIn(web.it.folder(files), device);
  const preview = page.getByRole("region", { name: "Preview" });
  await link(page, "Files").click();
  await link(page, "docs").click();
  await link(page, "a&b #1.png").click();
  await expect.poll(() => preview.getByRole("img").evaluate((image) => image.naturalWidth)).toBe(900);
  await page.goBack();
  await link(page, "guide.md").click();
  await preview.getByRole("heading", { name: "Guide" }).waitFor();
  await textOf(preview).toContain("<img src=x");
  await button(page, "Pin").click();
  await button(page, "Unpin").waitFor();

  await visit(page, `/projects/${project.id}/files`);
  await textOf(page.getByRole("list", { name: "Pinned" })).toContain("docs/guide.md");
  await link(page, "main.ts").click();
  await textOf(preview).toContain("export const line");
  expect(await flawsOf(page)).toEqual([]);
});

test("changes are shown by turn and in all, undone by a rewind, and committed", async () => {
  const path = repository(web.it, { "src/sum.ts": "export function sum(a, b) {\n  return a - b;\n}\n" });
  const { page } = await openChatIn(path, phone);
  web.it.api.next(bash("sed -i 's/a - b/a + b/' src/sum.ts; echo Fixed > NOTES.md"), "Done.");
  await say(page, "Fix the sum");
  web.it.api.next(bash("echo Regret > mistake.txt"), "Done.");
  await say(page, "Overdo it");
  await link(page, "1 file changed").waitFor();
  await link(page, "2 files changed").click();
  const diff = page.getByRole("list", { name: "Changed files" });
  await textOf(diff).toContain("return a + b;");
  await textOf(diff).not.toContain("Regret");
  await page.getByLabel("Changes to show").selectOption("chat");
  await textOf(diff).toContain("Regret");
  expect(await flawsOf(page)).toEqual([]);

  await link(page, "Back to the chat").click();
  await button(log(page).getByRole("article").last(), "Rewind to before this message").click();
  await textOf(dialog(page)).toContain("mistake.txt deleted");
  web.it.folder({ "mistake.txt": "Mine\n" }, path);
  await button(page, "Restore the files").click();
  await textOf(dialog(page)).toContain("Unticked: mistake.txt.");
  expect([read(path, "mistake.txt"), await flawsOf(page)]).toEqual(["Mine\n", []]);
  await page.getByLabel("Restore mistake.txt").check();
  await button(page, "Restore the files").click();
  await expect.poll(() => box(page).inputValue()).toBe("Overdo it");
  expect(existsSync(join(path, "mistake.txt"))).toBe(false);

  await page.getByText("What was replaced or removed is kept in").waitFor();
  await button(page, "Undo").click();
  await textOf(log(page)).toContain("Overdo it");
  expect(read(path, "mistake.txt")).toBe("Mine\n");
  await page.reload();
  await link(page, "Review").click();
  await button(page, "Undo the restore").click();
  await button(page.getByText("The restore is undone.").locator(".."), "Dismiss").click();
  expect(existsSync(join(path, "mistake.txt"))).toBe(false);
  await page.getByLabel("Changes to show").selectOption("uncommitted");
  await page.getByLabel("Commit NOTES.md").uncheck();
  await page.getByLabel("Commit message").fill("Fix the sum");
  await button(page, "Commit 1 file").click();
  await countOf(page.getByLabel("Commit src/sum.ts")).toBe(0);
  expect([git(web.it, path, "log", "-1", "--format=%s"), git(web.it, path, "status", "-s")]).toEqual([
    "Fix the sum",
    "?? NOTES.md",
  ]);
});

test("a scratch chat is promoted and moved to a clone, gets a worktree, and is erased with its project", async () => {
  const page = await web.open("/projects/new", phone);
  await page.getByLabel("Git URL").fill(repository(web.it, undefined, "widget"));
  await button(page, "Clone").click();
  await textOf(log(page)).toContain("widget");
  await visit(page, "/projects/new");
  await button(page, "Start a scratch chat").click();
  await say(page, "An idea");
  const id = page.url().split("/").at(-1);
  const chat = () => web.it.get(`/api/chats/${id}`);

  await choose(page, "Promote to a project");
  await page.getByLabel("Project name").fill("Idea");
  await button(page, "Promote").click();
  await countOf(dialog(page)).toBe(0);
  const notebook = await web.it.get(`/api/projects/${(await chat()).projectId}`);
  expect(notebook.name).toBe("Idea");
  await choose(page, "Work in a worktree");
  await button(page, "Make the worktree").click();
  await textOf(dialog(page)).toContain("no commit");
  await button(page, "Cancel").click();
  await choose(page, "Move to another project");
  await dialog(page).getByRole("combobox").selectOption({ label: "widget" });
  await button(page, "Move").click();
  await choose(page, "Work in a worktree");
  await button(page, "Make the worktree").click();
  await link(page, "Files in its worktree").waitFor();
  await say(page, "Still here?");
  expect(timesSent(web.it.lastRequest, "You said: An idea")).toBe(1);

  const { projectId, worktree } = await chat();
  await visit(page, `/projects/${projectId}/settings`);
  await button(page, "Delete this project").click();
  await page.getByLabel("Also delete its folder").check();
  await button(page, "Delete for good").click();
  await page.waitForURL("/");
  await textOf(await sidebar(page)).not.toContain("widget");
  expect([(await web.it.request("GET", `/api/chats/${id}`)).status, existsSync(worktree)]).toEqual([404, false]);
});

test("an edit and a retry offer to restore the files first, and a closed offer loses nothing", async () => {
  const path = web.it.folder({ "notes.txt": "" });
  const { page } = await openChatIn(path);
  const append = (word) => web.it.api.next(bash(`echo ${word} >> notes.txt`), `Wrote ${word}.`);
  append("first");
  await say(page, "Write");
  await button(page, "Edit message").click();
  await page.getByLabel("Edited message").fill("Write better");
  await button(page, "Send again").click();
  await textOf(dialog(page)).toContain("notes.txt");
  await page.keyboard.press("Escape");
  expect(await page.getByLabel("Edited message").inputValue()).toBe("Write better");

  append("second");
  await button(page, "Send again").click();
  await button(page, "Restore the files").click();
  await textOf(log(page)).toContain("Wrote second.");
  expect([read(path, "notes.txt"), timesSent(web.it.lastRequest, "Write better")]).toEqual(["second\n", 1]);

  append("third");
  await button(log(page), "Retry this turn").click();
  await button(page, "Keep the files").click();
  await textOf(log(page)).toContain("Wrote third.");
  expect(read(path, "notes.txt")).toBe("second\nthird\n");
});

test("MCP servers are checked and saved, a notebook is started, and the trash is emptied", async () => {
  const page = await web.open("/projects/new");
  await page.getByLabel("Notebook name").fill("Journal");
  await button(page, "Start a notebook").click();
  await page.waitForURL(/chats/);
  const chat = await web.it.get(`/api${new URL(page.url()).pathname}`);
  await visit(page, `/projects/${chat.projectId}/settings`);
  await page.getByLabel("MCP servers").fill("{ docs");
  await button(page, "Save").click();
  await page.getByText("The MCP servers are not JSON").waitFor();
  await page.getByLabel("MCP servers").fill('{"mcpServers": {"docs": {"command": "docs-server"}}}');
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();
  expect((await web.it.get(`/api/projects/${chat.projectId}`)).mcpServers).toEqual({
    docs: { command: "docs-server" },
  });

  await web.it.delete(`/api/chats/${chat.id}`);
  await visit(page, "/trash");
  await button(page, "Empty the trash").click();
  await button(page, "Erase for good").click();
  await textOf(main(page)).toContain("The trash is empty");
  expect((await web.it.request("GET", `/api/chats/${chat.id}`)).status).toBe(404);
});

test("a chat that is open in a terminal says so, and can be taken back", async () => {
  const { page, chat } = await openChatIn(web.it.folder());
  await box(page).waitFor();
  await web.it.post(`/api/chats/${chat.id}/terminal`, { pid: process.pid });
  await web.it.send(chat, "Waiting");
  await button(page, "Take it back").waitFor();
  await button(page, "Take it back").click();
  await button(page, "End it").click();
  await textOf(log(page)).toContain("You said: Waiting");
  await countOf(button(page, "Take it back")).toBe(0);
});

test("a project's settings list what is loaded, with each server's state, and switch the user's set-up off", async () => {
  const mcpServers = { weather: weatherServer("Fog"), broken: { command: "no-such-program" } };
  const skill = "---\ndescription: Bakes bread\n---\n";
  const own = { ".claude.json": JSON.stringify({ mcpServers }), ".claude/skills/bake/SKILL.md": skill };
  web.it.folder(own, "home");
  onTestFinished(() => {
    for (const name of [".claude.json", ".claude"]) rmSync(join(web.it.home, name), { recursive: true });
  });
  const project = await web.it.project({ path: web.it.folder({ "CLAUDE.md": "Be brief." }) });
  await web.it.say(await web.it.chat(project), "Hello");
  const page = await web.open(`/projects/${project.id}/settings`, phone);
  const section = page.getByRole("region", { name: "What agents load" });
  await button(section, "Skills (1)").click();
  await textOf(section).toMatch(/broken Failed.*ENOENT.*weather Connected.*\.claude\.json.*Bakes bread.*SKILL\.md/);
  expect(await flawsOf(page)).toEqual([]);

  await section.getByLabel("Use my own set-up").uncheck();
  await button(page, "Save").click();
  await textOf(section).not.toMatch(/weather|Skills/);
  await textOf(section).toContain("Instructions (1)");
});

test("a Markdown file shows the project's images and links to its files, and to nothing outside", async () => {
  const guide = `![png](../art/a%20b.png) ![svg](/art/logo.svg) ![up](../../outside.png) ![linked](../art/out.png)
![remote](${web.it.url}/icon-192.png)

[notes](notes.md#the-end) [art](../art) [beyond](../../x.md)`;
  const path = web.it.folder({
    "docs/guide.md": guide,
    "docs/notes.md": `${"Padding.\n\n".repeat(80)}## The end`,
    "art/logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="5" height="5"/>',
  });
  for (const name of ["art/a b.png", "../outside.png"]) writeFileSync(join(path, name), png(8, 8));
  symlinkSync(join(path, "../outside.png"), join(path, "art/out.png"));
  const { id } = await web.it.project({ path });
  const page = await web.open(`/projects/${id}/files?file=docs/guide.md`);
  const preview = page.getByRole("region", { name: "Preview" });
  await textOf(preview).toMatch(/up.*linked.*remote/s);
  const drawn = (images) => images.map(({ alt, naturalWidth }) => `${alt} ${naturalWidth}`);
  await expect.poll(() => preview.locator("img").evaluateAll(drawn)).toEqual(["png 8", "svg 5"]);
  await countOf(preview.getByRole("link", { name: /^(up|beyond)$/ })).toBe(0);

  await preview.getByRole("link", { name: "notes" }).click();
  const end = page.getByRole("heading", { name: "The end" });
  await expect.poll(async () => (await end.boundingBox()).y).toBeLessThan(page.viewportSize().height);
  await page.goBack();
  await preview.getByRole("link", { name: "art" }).click();
  await textOf(page.getByRole("list", { name: "Files" })).toContain("logo.svg");
});
