import { expect, test } from "vitest";
import { bash, other, timesSent } from "../harness/index.ts";
import { box, button, countOf, flawsOf, gate, log, marks, say, send, sharedWeb, textOf, tool } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const web = sharedWeb();
const draftOf = (page) => expect.poll(() => box(page).inputValue());
const editor = (page) => page.getByLabel("Edited message");
const note = (page) => page.getByLabel("Note for the agent");

async function openBusyChat(device) {
  const opened = await web.openChat(device, { model: other });
  const door = gate(opened.project);
  web.it.api.next(door.reply);
  await send(opened.page, "begin");
  await log(opened.page).getByText("Wait at the gate").waitFor();
  return { ...opened, door };
}

test("an edit of a queued message outlasts the running turn, a reload and a cancel from elsewhere", async () => {
  const { page, chat, door } = await openBusyChat(desktop);
  await send(page, "old words");
  await button(page, "Edit queued message").click();
  await editor(page).fill("new words");
  await textOf(log(page)).toContain("Held for an edit");
  const later = await web.it.send(chat, "later words");
  door.open();
  await countOf(marks(page)).toBe(1);
  await page.reload();
  await expect.poll(() => editor(page).inputValue()).toBe("new words");
  await button(page, "Save").click();
  await web.it.ended(later);
  expect(web.it.api.requests.slice(-2).map(({ prompt }) => prompt)).toEqual(["new words", "later words"]);
  await draftOf(page).toBe("");

  web.it.api.next({ text: "Busy", stall: "after" });
  await web.it.send(chat, "again");
  const doomed = await web.it.send(chat, "doomed");
  await textOf(log(page)).toContain("Busy");
  await button(page, "Edit queued message").click();
  await editor(page).fill("worth keeping");
  await web.it.post(`/api/turns/${doomed.id}/stop`);
  await draftOf(page).toBe("worth keeping");

  await box(page).clear();
  const closed = await web.it.send(chat, "closed");
  await button(page, "Edit queued message").click();
  await editor(page).fill("left by Escape");
  await page.keyboard.press("Escape");
  await web.it.post(`/api/turns/${closed.id}/stop`);
  await draftOf(page).toBe("left by Escape");

  await box(page).clear();
  await button(page, "Edit message").last().click();
  await editor(page).fill("again, but better");
  await web.it.post(`/api/chats/${chat.id}/rewind`, { afterEntry: null });
  await draftOf(page).toBe("again, but better");
});

test("a note that was typed on Home reaches the message box when its request ends there", async () => {
  const chat = await web.it.chat(await web.it.project({ model: other, permissions: "ask" }), { title: "Asking" });
  web.it.api.next(bash("touch made"));
  await web.it.send(chat, "go");
  const page = await web.open("/");
  await note(page).fill("a late note");
  await web.it.post(`/api/chats/${chat.id}/stop`);
  await countOf(note(page)).toBe(0);
  await page.getByRole("main").getByRole("link", { name: chat.title }).click();
  await draftOf(page).toBe("a late note");
});

test("a deleted chat comes back with what waited in its message box", async () => {
  const { page, chat } = await openBusyChat(desktop);
  await web.it.send(chat, "queued words");
  await web.it.send(chat, "turn left", { steer: true });
  await button(page.getByRole("main"), "Chat actions").click();
  await page.getByRole("menuitem", { name: "Delete" }).click();
  await button(page, "Undo").click();
  await draftOf(page).toBe("queued words\n\nturn left");
});

test("Stop holds what waits, a cancel has an undo, and a retry returns the queue", async () => {
  const { page, chat } = await openBusyChat(phone);
  const file = await web.it.library.files.add(Buffer.from("some notes"), "notes.txt");
  await web.it.send(chat, "queued words", { files: [file] });
  await box(page).fill("turn left");
  await button(page, "Steer").click();
  await textOf(log(page)).toContain("Steering");
  await button(page, "Stop").click();
  await countOf(button(page, "Send held message")).toBe(2);
  await textOf(log(page)).toContain("Held · scripted");
  expect(await flawsOf(page)).toEqual([]);

  await button(page, "Cancel queued message").first().click();
  await countOf(button(page, "Send held message")).toBe(1);
  await button(page, "Cancel queued message").click();
  await countOf(button(page, "Undo")).toBe(2);
  await button(page, "Undo").first().click();
  await button(page, "Undo").press("Enter");
  await countOf(button(page, "Send held message")).toBe(2);
  await textOf(log(page)).toMatch(/queued words.*turn left/);
  await button(page, "Send held message").last().click();
  await countOf(marks(page)).toBe(2);
  expect(["turn left", "queued words"].map((text) => timesSent(web.it.lastRequest, text))).toEqual([1, 0]);

  await button(page, "Retry this turn").last().click();
  await draftOf(page).toBe("queued words");
  await button(page, "Remove notes.txt").waitFor();
});

test("a request is shown once, its note is never lost, and each turn names its model", async () => {
  const { page, chat } = await web.openChat(phone, { model: other, permissions: "ask" });
  const timesShown = async (text) => (await log(page).innerText()).split(text).length - 1;
  web.it.api.next(bash("echo hi > out.txt"));
  await send(page, "write it");
  await note(page).fill("an unsent note");
  expect(await timesShown("echo hi")).toBe(1);
  await button(page, "Stop").click();
  await draftOf(page).toBe("an unsent note");

  await web.it.patch(`/api/chats/${chat.id}`, { model: "claude/claude-sonnet-4-5", permissions: "plan" });
  await say(page, "think");
  await textOf(log(page)).toMatch(/scripted.*Switched to Sonnet 4\.5.*think.*Sonnet 4\.5/s);
  // Claude reads the plan from a file that it names.
  const [file_path] = web.it.lastRequest.text.match(/\/\S+\/plans\/[\w-]+\.md/);
  web.it.api.next(tool("Write", { file_path, content: "# Paint it\n\nTwo coats." }), tool("ExitPlanMode", {}));
  await send(page, "plan");
  await note(page).fill("but in blue");
  await note(page).press("Enter");
  expect(await timesShown("Two coats")).toBe(1);
  expect(await flawsOf(page)).toEqual([]);
  await button(page, "Approve plan").click();
  await countOf(marks(page)).toBe(3);
  await textOf(log(page)).toContain("You: but in blue");
  expect(timesSent(web.it.lastRequest, "but in blue")).toBe(1);
  await draftOf(page).toBe("");
});
