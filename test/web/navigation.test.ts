import { expect, test } from "vitest";
import { bash, other } from "../harness/index.ts";
import { button, countOf, gate, log, marks, sharedWeb, sidebar, textOf, visit } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const web = sharedWeb({ config: { defaultModel: other } });
const pathOf = (page) => expect.poll(() => new URL(page.url()).pathname);
const focused = (page) =>
  expect.poll(() => page.evaluate(() => document.activeElement.ariaLabel ?? document.activeElement.textContent));

test("marks and the home page follow a chat from waiting to running to unread, read and failed", async () => {
  const { it } = web;
  const project = await it.project({ permissions: "ask" });
  const chat = await it.chat(project, { title: "Marks chat" });
  const page = await web.open("/", desktop);
  const line = (section) => page.getByRole("region", { name: section }).getByRole("link", { name: chat.title });
  const door = gate(project);
  await line("Recent").waitFor();

  it.api.next(bash("touch begun; until [ -f open ]; do sleep 0.05; done"));
  await it.send(chat, "go");
  await line("Needs you").getByRole("img", { name: "Waiting for you" }).waitFor();
  await expect.poll(() => page.title()).toMatch(/^\(1\) Home/);
  await button(page, "Allow").click();
  await line("Running").getByRole("img", { name: "Running" }).waitFor();
  door.open();
  await line("Needs you").getByRole("img", { name: "Unread" }).click();
  await expect.poll(async () => (await it.get(`/api/chats/${chat.id}`)).unread).toBe(false);

  it.api.next({ error: { status: 400 } });
  await it.send(chat, "again");
  const row = (await sidebar(page)).getByRole("link", { name: chat.title });
  await countOf(row.getByRole("img", { name: "Failed" })).toBe(1);
});

test("a chat is starred, renamed, archived and deleted, and each removal can be undone", async () => {
  const { page, chat } = await web.openChat(phone);
  const stored = () => expect.poll(() => web.it.get(`/api/chats/${chat.id}`));
  const act = async (action) => {
    await button(page, "Chat actions").click();
    await page.getByRole("menuitem", { name: action }).click();
  };

  await act("Rename");
  await page.getByLabel("Title").fill("Renamed chat");
  await page.keyboard.press("Enter");
  await textOf(page.getByRole("heading", { level: 1 })).toBe("Renamed chat");
  await act("Star");
  await textOf((await sidebar(page)).getByRole("list", { name: "Starred" })).toContain("Renamed chat");
  await page.keyboard.press("Escape");

  for (const action of ["Archive", "Delete"]) {
    await act(action);
    await pathOf(page).toBe("/");
    await countOf(page.getByRole("link", { name: "Renamed chat" })).toBe(0);
    await button(page, "Undo").click();
    await pathOf(page).toBe(`/chats/${chat.id}`);
    await stored().toMatchObject({ archived: false, trashedAt: null });
  }

  await act("Delete");
  await pathOf(page).toBe("/");
  await button(page, "Dismiss").click();
  await (await sidebar(page)).getByRole("link", { name: "Trash" }).click();
  await button(page, "Restore").click();
  await page.getByText("The trash is empty").waitFor();
  await stored().toMatchObject({ trashedAt: null });
});

test("the palette finds a chat, every view has an address, and back retraces them", async () => {
  const chat = await web.it.chat(undefined, { title: "Needle in a haystack" });
  const page = await web.open("/usage", phone);
  await button(await sidebar(page), /^Go to/).click();
  await page.getByRole("combobox").fill("haystack needle");
  await page.getByRole("option", { name: chat.title }).click();
  await page.getByRole("link", { name: /^Context/ }).click();
  await page.reload();
  await page.getByRole("dialog", { name: "Context and cost" }).waitFor();
  await page.goBack();
  await pathOf(page).toBe(`/chats/${chat.id}`);
  await page.goBack();
  await textOf(page.getByRole("heading", { level: 1 })).toBe("Usage");
});

test("on a phone, the sidebar's button says when another chat needs the user", async () => {
  const { page, project } = await web.openChat(phone);
  const { items } = await web.it.get("/api/chats");
  for (const { id } of items) await web.it.patch(`/api/chats/${id}`, { unread: false });
  const description = () => expect.poll(() => button(page, "Open the sidebar").getAttribute("aria-description"));
  await description().toBeNull();
  await web.it.say(await web.it.chat(project), "elsewhere");
  await description().toBe("1 chat needs you");
});

test("an address that leads nowhere says so", async () => {
  const page = await web.open("/chats/missing");
  await textOf(page.getByRole("main")).toContain("It was erased, or the address is wrong.");
  await visit(page, "/automation/triggers/missing");
  await textOf(page.getByRole("alert")).toBe("This trigger was deleted, or the address is wrong. Choose another.");
  await visit(page, "/elsewhere");
  await textOf(page.getByRole("main")).toContain("There is no page at this address");
});

test("a project's settings are saved", async () => {
  const project = await web.it.project();
  const page = await web.open(`/projects/${project.id}/settings`);
  await page.getByLabel("Drive mode").selectOption("Batch");
  await page.getByLabel("Always allowed").fill("Bash(ls)\n\nRead\n");
  await page.getByLabel("Never allowed").fill(" Read(./.env) ");
  await button(page, "Save").click();
  await expect
    .poll(() => web.it.get(`/api/projects/${project.id}`))
    .toMatchObject({ driveMode: "batch", allowRules: ["Bash(ls)", "Read"], denyRules: ["Read(./.env)"] });
});

test("the whole main flow works by keyboard", async () => {
  const { it } = web;
  const path = it.folder({}, "by-keyboard");
  const page = await web.open("/");
  const { keyboard } = page;
  await page.getByRole("heading", { level: 1 }).waitFor();

  await keyboard.press("Shift+?");
  await textOf(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toContain("Stop the running turn");
  await keyboard.press("Escape");
  await keyboard.type("gp");
  await focused(page).toBe("Folder path");
  await keyboard.type(path);
  await keyboard.press("Enter");
  await focused(page).toBe("Message");

  it.api.next(bash("touch made"), { text: "Made it, and now", stall: "after" });
  await keyboard.type("make a file");
  await keyboard.press("Enter");
  await button(page, "Allow").waitFor();
  await keyboard.press("ControlOrMeta+.");
  await focused(page).toBe("Allow");
  await keyboard.press("Enter");
  await textOf(log(page)).toContain("Made it, and now");
  await keyboard.press("Escape");
  await textOf(log(page)).toContain("Stopped");

  await log(page).getByText("1 file changed").waitFor();
  for (const _ of ["fork", "retry", "copy", "mark"]) await keyboard.press("Shift+Tab");
  await focused(page).toMatch(/^Continuity/);
  await keyboard.press("Enter");
  await textOf(page.getByRole("dialog", { name: "Continuity" })).toContain("bootstrap");
  await keyboard.press("Escape");

  const first = page.url();
  await keyboard.press("ControlOrMeta+Shift+O");
  await countOf(marks(page)).toBe(0);
  await keyboard.press("Alt+ArrowDown");
  await expect.poll(() => page.url()).toBe(first);
  await keyboard.press("ControlOrMeta+k");
  await keyboard.type("dark theme");
  await keyboard.press("Enter");
  await expect.poll(() => page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");
});
