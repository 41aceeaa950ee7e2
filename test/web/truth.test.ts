import { expect, test } from "vitest";
import { calls, whenAsked } from "../agents/clients.ts";
import { bash, claude, other } from "../harness/index.ts";
import { box, button, countOf, flawsOf, gate, log, marks, say, send, sharedWeb, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";
import { png } from "./pictures.ts";

const web = sharedWeb({ server: "child", config: { defaultModel: other } });

test("a model without vision is named before the send and after it", async () => {
  const { page } = await web.openChat(phone, { files: { "notes.txt": "Pears" } });
  await page
    .locator("input[type=file]")
    .first()
    .setInputFiles({ name: "dot.png", mimeType: "image/png", buffer: png(8, 8) });
  await page.getByText("scripted cannot read dot.png, and gets only the name.").waitFor();
  await button(page, /^Model:/).click();
  await page.getByRole("option", { name: /Sonnet 4.5 Sees images/ }).waitFor();
  await countOf(page.getByRole("option", { name: /scripted Sees images/ })).toBe(0);
  await page.keyboard.press("Escape");
  await send(page, "Look at @notes.txt");
  await log(page).getByText("other/scripted cannot read dot.png").waitFor();
  await log(page).getByRole("link", { name: "notes.txt" }).waitFor();
  expect(await flawsOf(page)).toEqual([]);
});

test("on Claude a stopped or denied command is no failure, and a limit has local times and a button", async () => {
  const { it } = web;
  const { page, chat, project } = await web.openChat(undefined, { denyRules: ["Bash(rm *)"] });
  await it.patch(`/api/chats/${chat.id}`, { model: claude });
  it.api.next(bash("rm x"), "Fine.", bash("echo $$ > pid; sleep 60"));
  await say(page, "Remove it");
  await send(page, "Wait");
  await it.pidIn(project);
  await button(page, /^Stop/).click();
  await textOf(log(page)).toMatch(/rm x Declined.*The rule Bash\(rm \*\) denies this call\..*sleep 60 Stopped/s);
  await textOf(log(page)).not.toMatch(/failed|doesn't want|Do not seek/);

  it.api.next({ error: { status: 429, message: "Slow down", retryAfter: 600 } });
  await say(page, "Again");
  await textOf(page.getByRole("alert")).toMatch(/Slow down \(HTTP 429\).*until \w+ \d+, \d{4}, \d+:\d\d/);
  await say(page, "While blocked");
  await marks(page).last().filter({ hasText: "Not started" }).click();
  await textOf(page.getByRole("dialog", { name: "Continuity" })).toMatch(/^The turn ended before .* sent\.\s*Cached/);
  await page.keyboard.press("Escape");
  await button(page, "Unblock and retry").click();
  await log(page).getByText("You said: While blocked").waitFor();
});

test("a child's result and a trigger's data are not the user's words, and an erased parent is no link", async () => {
  const { it } = web;
  const { page, chat, project } = await web.openChat();
  await it.patch(`/api/projects/${project.id}/self-driving`, { enabled: true });
  whenAsked(it, { "Count apples": "There are **three**.", Delegate: calls(["create_chat", { text: "Count apples" }]) });
  await send(page, "Delegate");
  await textOf(page.getByRole("region", { name: "Result of the child chat" })).toMatch(/chatThere are three\.$/);
  await log(page)
    .getByRole("link", { name: /child chat/ })
    .click();
  await textOf(page.getByRole("region", { name: "Task from the parent chat" })).toMatch(/chatCount apples$/);
  await log(page)
    .getByRole("link", { name: /parent chat/ })
    .waitFor();

  await it.request("DELETE", `/api/chats/${chat.id}`);
  await it.request("DELETE", "/api/trash");
  await log(page).getByText("Started by the parent chat “Delegate”, which was erased").waitFor();
  await countOf(log(page).getByRole("link", { name: /parent chat/ })).toBe(0);
  await visit(page, `/chats/${chat.id}/files`);
  await page.getByText("It was erased, or the address is wrong.").waitFor();
  await countOf(button(page, "Try again")).toBe(0);

  const settings = { name: "Sort", prompt: "Sort the fruit", event: "chat_archived" };
  const trigger = await it.post(`/api/projects/${project.id}/triggers`, settings);
  const archived = await it.chat(project);
  await it.patch(`/api/chats/${archived.id}`, { title: "<b> @pear", archived: true });
  const chatOfRun = async () => (await it.get(`/api/triggers/${trigger.id}/runs`)).items[0]?.chatId;
  await expect.poll(chatOfRun).toBeTruthy();
  await visit(page, `/chats/${await chatOfRun()}`);
  const card = page.getByRole("region", { name: "Prompt of the trigger" });
  await button(card, "The data that it brought").click();
  await textOf(card).toMatch(/eventSort the fruit\s*The data that it brought.*"<b> @pear"/s);
});

test("when the server is killed in mid-turn, nothing claims to be running", async () => {
  const { it } = web;
  const { page, project } = await web.openChat();
  const { reply, open } = gate(project);
  it.api.next(reply);
  await send(page, "Wait");
  await log(page).getByRole("img", { name: "Running" }).waitFor();
  await it.stop("SIGKILL");
  open();
  await log(page).getByText("State unknown until the server is back").waitFor();
  await countOf(page.getByRole("img", { name: /^(Running|Working)$/ })).toBe(0);
  await countOf(button(page, /^Stop/)).toBe(0);
  expect(await box(page).isEditable()).toBe(true);
  await page.getByRole("navigation", { name: "Sidebar" }).getByRole("link", { name: /^Home/ }).click();
  await page.getByRole("heading", { name: "State unknown" }).waitFor();
  await it.start();
  await countOf(page.getByRole("img", { name: "State unknown" })).toBe(0);
});
