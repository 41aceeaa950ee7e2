import { renameSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { other } from "../harness/index.ts";
import { git, repository } from "../projects/repositories.ts";
import { box, button, countOf, flawsOf, log, say, sharedWeb, sidebar, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb({ config: { defaultModel: other } });

const link = (page, name) => page.getByRole("main").getByRole("link", { name, exact: true });
const inputOf = (field) => expect.poll(() => field.inputValue());
const errorAt = (field) => field.locator("..").getByRole("alert");
const chatsOf = async ({ id }) => (await web.it.get(`/api/projects/${id}/chats`)).items;

test("a project's settings outlast another tab and a reload, show errors at their field, and have one Save", async () => {
  const { id } = await web.it.project();
  const page = await web.open(`/projects/${id}/settings`);
  const labels = ["Instructions", "MCP servers", "Always allowed", "Per day", "Spend"];
  const [instructions, servers, rules, day, spend] = labels.map((label) => page.getByLabel(label, { exact: true }));
  await instructions.fill("Be brief.");
  await servers.fill('{ "docs": { "command": "node", "args": "docs.js" } }');
  await rules.fill("npm test *");
  await day.fill("3");
  await spend.fill("7");
  await link(page, "Files").click();
  await link(page, "Project settings").click();
  await page.reload();
  await inputOf(instructions).toBe("Be brief.");
  await countOf(page.getByRole("button", { name: /^Save/ })).toBe(1);

  await button(page, "Save").click();
  await textOf(errorAt(servers)).toBe("docs.args: Must be a list.");
  await servers.fill('{ "docs": { "command": "node", "args": ["docs.js"] } }');
  await countOf(page.getByRole("alert")).toBe(0);
  await button(page, "Save").click();
  await textOf(errorAt(rules)).toContain('"npm test *" is no rule.');
  await rules.fill("Bash(npm test *)");
  await button(page, "Save").click();
  await page.getByText("Saved.", { exact: true }).waitFor();
  const paths = [`/api/projects/${id}`, `/api/budget?projectId=${id}`, `/api/projects/${id}/self-driving`];
  expect(await Promise.all(paths.map((path) => web.it.get(path)))).toMatchObject([
    { instructions: "Be brief.", allowRules: ["Bash(npm test *)"], mcpServers: { docs: { args: ["docs.js"] } } },
    { dayUsd: 3 },
    { maxUsd: 7 },
  ]);

  await instructions.fill("Never mind.");
  await button(page, "Discard").click();
  await inputOf(instructions).toBe("Be brief.");
  await countOf(page.locator("main :focus:visible")).toBe(1);
});

test("a new trigger and a new token outlast a reload, and are forgotten once they are made", async () => {
  await web.it.project();
  const page = await web.open("/automation/triggers/new");
  const name = page.getByLabel("Name", { exact: true });
  await name.fill("  ");
  await page.getByLabel("Prompt").fill("Review it");
  await page.reload();
  await button(page, "Add the trigger").click();
  await textOf(errorAt(name)).toBe("Must not be blank.");
  await name.fill("Review");
  await button(page, "Add the trigger").click();
  await button(page, "Delete the trigger").waitFor();
  await inputOf(page.getByLabel("Prompt")).toBe("Review it");

  await visit(page, "/tokens");
  await name.fill("Script");
  await page.reload();
  await button(page, "Make token").click();
  await page.getByText("Copy the token “Script” now.").waitFor();
  await inputOf(name).toBe("");
});

test("Changes keeps its message and ticks, ticks all or none, and takes a rename as one change", async () => {
  const t = web.it;
  const lines = "one\ntwo\nthree\nfour\n";
  const path = repository(t, { "old.txt": lines, "b.txt": "b\n" });
  renameSync(join(path, "old.txt"), join(path, "new.txt"));
  t.folder({ "new.txt": `${lines}five\n`, "b.txt": "changed\n" }, path);
  const page = await web.open(`/projects/${(await t.project({ path })).id}/changes`);
  await textOf(page.getByRole("list", { name: "Changed files" })).toContain("old.txt → new.txt renamed +1 −0");
  await page.getByLabel("Commit all files").uncheck();
  await button(page, "Commit 0 files").waitFor();
  await page.getByLabel("Commit all files").check();
  await page.getByLabel("Commit b.txt").uncheck();
  await page.getByLabel("Commit message").fill("Rename it");
  await link(page, "Files").click();
  await link(page, "Changes").click();
  expect(await flawsOf(page)).toEqual([]);
  await button(page, "Commit 1 file").click();
  await inputOf(page.getByLabel("Commit message")).toBe("");
  expect(git(t, path, "show", "--format=%s", "--name-status")).toMatch(/^Rename it\n\nR\d+\told.txt\tnew.txt$/);
});

test("a closed dialog and an open editor keep their text, and a double click on Retry retries once", async () => {
  const { page, chat, project } = await web.openChat();
  await say(page, "Hello");
  const rename = async () => {
    await button(page.getByRole("main"), "Chat actions").click();
    await page.getByRole("menuitem", { name: "Rename" }).click();
  };
  await rename();
  await page.getByLabel("Title").fill("Half a title");
  await page.keyboard.press("Escape");
  await button(page, "Edit message").click();
  await page.getByLabel("Edited message").fill("Hello again");
  await page.reload();
  await inputOf(page.getByLabel("Edited message")).toBe("Hello again");
  await button(log(page), "Cancel").click();
  await rename();
  await inputOf(page.getByLabel("Title")).toBe("Half a title");
  await page.keyboard.press("Escape");

  const posted = [];
  const release = await holdAnswers(page, "**/api/chats/*/{retry,fork}", posted);
  const fork = button(page, "Fork from here");
  const place = await fork.boundingBox();
  await button(page, "Retry this turn").dblclick();
  expect(await fork.boundingBox()).toEqual(place);
  release();
  await button(page, "2 branches").waitFor();
  expect(posted).toEqual([`/api/chats/${chat.id}/retry`]);
  expect(await chatsOf(project)).toHaveLength(1);
});

/** Makes a slow link: requests wait until the returned function is called. */
async function holdAnswers(page, pattern, posted) {
  let release = null;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route(pattern, async (route) => {
    if (route.request().method() === "POST") posted.push(new URL(route.request().url()).pathname);
    await released;
    await route.continue();
  });
  return release;
}

test("New chat makes one chat on a slow link, with the project's settings, and leaves an old draft alone", async () => {
  const { page, chat, project } = await web.openChat(undefined, { permissions: "ask" });
  await box(page).fill("Half a thought");
  const { id: lax } = await web.it.chat(project, { permissions: "allow" });
  await visit(page, `/projects/${project.id}`);
  await countOf(link(page, /New chat/)).toBe(2);
  const posted = [];
  const release = await holdAnswers(page, "**/api/projects/*/chats", posted);
  const newChat = button(page.getByRole("main"), "New chat");
  await newChat.dblclick();
  await newChat.click();
  await expect.poll(() => posted.length).toBe(2);
  const answers = [];
  page.on("response", (answer) => answer.status() === 201 && answers.push(answer));
  release();
  await expect.poll(() => answers.length).toBe(2);
  const made = (await chatsOf(project)).filter(({ id }) => id !== chat.id && id !== lax);
  expect(made).toMatchObject([{ permissions: null }]);
  await page.waitForURL(`**/chats/${made[0].id}`);
  await visit(page, `/chats/${chat.id}`);
  await inputOf(box(page)).toBe("Half a thought");
});

test("adding a project's folder opens that project, and signing out forgets what was typed", async () => {
  const project = await web.it.project({ name: "Known" });
  const page = await web.open("/projects/new");
  await (await sidebar(page)).getByText("Known").waitFor();
  await page.getByLabel("Notebook name").fill("Private plans");
  await page.getByLabel("Folder path").fill(`${project.path}/`);
  await button(page, "Use this folder").click();
  await page.waitForURL(`**/projects/${project.id}`);

  await visit(page, "/projects/new");
  await inputOf(page.getByLabel("Notebook name")).toBe("Private plans");
  await visit(page, "/settings");
  await button(page, "Sign out").first().click();
  await page.getByLabel("Token").waitFor();
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain("Private plans");
});

async function type(field, text) {
  await field.clear();
  await field.pressSequentially(text);
}

test("a budget is read as it was meant, and only emptying it lifts it", async () => {
  const project = await web.it.project();
  const path = `/api/budget?projectId=${project.id}`;
  const stored = () => expect.poll(() => web.it.get(path));
  await web.it.patch(path, { turnUsd: 1.125, dayUsd: 5 });
  const page = await web.open(`/projects/${project.id}/settings`, phone);
  const [day, save] = [page.getByLabel("Per day"), button(page, "Save")];

  await type(day, "1,50");
  await web.it.patch(path, { totalUsd: 90 });
  await save.click();
  await stored().toMatchObject({ turnUsd: 1.125, dayUsd: 1.5, totalUsd: 90 });
  await page.getByText("Saved.").waitFor();

  await type(day, "abc");
  await day.press("Enter");
  await textOf(page.getByRole("alert")).toContain("Give a number above zero, in US dollars");
  await type(day, "2,500");
  await day.press("Enter");
  await textOf(page.getByRole("alert")).toBe("Does 2,500 mean 2.5 or 2500?");
  expect(await flawsOf(page)).toEqual([]);
  await stored().toMatchObject({ dayUsd: 1.5 });
  await button(page, "$2500").click();
  await page.getByLabel("Per turn").clear();
  await save.click();
  await stored().toMatchObject({ turnUsd: null, dayUsd: 2500, totalUsd: 90 });
});

test("the self-driving caps and a trigger's numbers are read the same way", async () => {
  const project = await web.it.project();
  const page = await web.open(`/projects/${project.id}/settings`);
  await type(page.getByLabel("Spend"), "1,50");
  await page.getByLabel("Depth").clear();
  await page.getByLabel("Spend").press("Enter");
  await textOf(page.getByRole("alert")).toContain("Give a whole number from 0 to");
  await type(page.getByLabel("Depth"), "１");
  await button(page, "Save").click();
  const caps = () => web.it.get(`/api/projects/${project.id}/self-driving`);
  await expect.poll(caps).toMatchObject({ maxUsd: 1.5, maxDepth: 1 });

  const settings = { name: "Review", prompt: "Review it", webhook: true, budgetUsd: 3 };
  const { id } = await web.it.post(`/api/projects/${project.id}/triggers`, settings);
  await visit(page, `/automation/triggers/${id}`);
  const budget = page.getByLabel("Budget for one run");
  await type(budget, "€4");
  await budget.press("Enter");
  await textOf(page.getByRole("alert")).toContain("in US dollars");
  await page.reload();
  await expect.poll(() => budget.inputValue()).toBe("€4");
  await textOf(page.getByRole("alert")).toContain("in US dollars");
  await button(page, "Discard").click();
  await expect.poll(() => budget.inputValue()).toBe("3");
  await type(budget, "$1,50");
  await type(page.getByLabel("Minutes to wait"), "2,5");
  await budget.press("Enter");
  await expect.poll(() => web.it.get(`/api/triggers/${id}`)).toMatchObject({ budgetUsd: 1.5, approvalMinutes: 2.5 });
});
