import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { other, timesSent } from "../harness/index.ts";
import { box, button, countOf, flawsOf, gate, log, marks, say, send, sharedWeb, textOf, visit } from "./app.ts";
import { desktop, phone } from "./chromium.ts";
import { png } from "./pictures.ts";

const web = sharedWeb();
const attachments = (page) => page.getByRole("list", { name: "Attachments" });
const draftOf = (page) => expect.poll(() => box(page).inputValue());
const file = (name, buffer) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(buffer) });

async function pick(page, label, ...files) {
  const choosing = page.waitForEvent("filechooser");
  await button(page, label).click();
  const chooser = await choosing;
  await chooser.setFiles(files);
  return chooser.element();
}

test("each chat keeps its draft, with its files, across a reload", async () => {
  const { page, project } = await web.openChat(desktop, { model: other });
  await box(page).fill("half a thought");
  await pick(page, "Attach files", file("notes.txt", "some notes"));
  await button(page, "Remove notes.txt").waitFor();
  await page.goto(`/chats/${(await web.it.chat(project)).id}`);
  await draftOf(page).toBe("");
  await page.goBack();
  await draftOf(page).toBe("half a thought");
  await button(page, "Remove notes.txt").click();
  await countOf(attachments(page)).toBe(0);
});

test("opening a chat starts its agent ahead, typing keeps it, and a change of settings starts another", async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "printf x >> starts" }] }] };
  const files = { ".claude/settings.json": JSON.stringify({ hooks }), starts: "" };
  const project = await web.it.project({ path: web.it.folder(files) });
  const chat = await web.it.chat(project);
  const page = await web.open("/");
  await page.evaluate(() => sessionStorage.setItem("startsOnOpening", "true"));
  await visit(page, `/chats/${chat.id}`);
  const starts = () => readFileSync(join(project.path, "starts"), "utf8");
  await expect.poll(starts).toBe("x");
  let asked = 0;
  await page.route(/prepare/, (route) => route.continue(void asked++));
  await box(page).pressSequentially("Hello");
  await expect.poll(() => asked).toBe(1);
  await web.it.patch(`/api/chats/${chat.id}`, { thinking: "off" });
  await expect.poll(starts).toBe("xx");
  await button(page, "Send").click();
  await textOf(log(page)).toContain("You said: Hello");
  await page.unroute(/prepare/);
  expect([starts(), asked]).toEqual(["xx", 2]);
});

test("model, thinking level and permission mode are chosen in place", async () => {
  const { page, chat } = await web.openChat(phone);
  await button(page, /^Model:/).click();
  await page.getByRole("combobox").fill("haiku 4.5");
  await page.keyboard.press("Enter");
  await button(page, /^Thinking:/).click();
  await page.getByRole("menuitemradio", { name: "High" }).click();
  await button(page, /^Permissions:/).click();
  await page.getByRole("menuitemradio", { name: /^Accept edits/ }).click();
  await button(page, "Permissions: Accept edits").waitFor();
  const wanted = { model: "claude/claude-haiku-4-5", thinking: "high", permissions: "acceptEdits" };
  expect(await web.it.get(`/api/chats/${chat.id}`)).toMatchObject(wanted);
  expect(await flawsOf(page)).toEqual([]);
});

test("files come by picker, paste and drop, are judged by content, and reach the model", async () => {
  const { page } = await web.openChat(desktop);
  await pick(page, "Attach files", file("photo.txt", png(3000, 1500)), file("program.png", [0, 1, 2, 255]));
  await page.getByText(/program\.png.* text/).waitFor();
  await box(page).evaluate((element) => {
    const holding = (name) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([`words that were ${name}`], `${name}.md`));
      return transfer;
    };
    element.dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("pasted"), bubbles: true }));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer: holding("dropped"), bubbles: true }));
  });
  await button(page, "Remove dropped.md").waitFor();
  await countOf(attachments(page).getByRole("listitem")).toBe(3);
  await say(page, "look");
  await expect
    .poll(() =>
      log(page)
        .getByAltText("photo.txt")
        .evaluate((image) => image.naturalWidth),
    )
    .toBe(limits.imagePixels);
  expect(JSON.stringify(web.it.lastRequest.body)).toMatch(
    /"type":"image".*words that were pasted.*words that were dropped/,
  );
});

test("commands, skills and files are completed", async () => {
  const skill = "---\nname: ship-it\ndescription: Ships the thing\n---\nShip.";
  const { page } = await web.openChat(phone, {
    files: { ".claude/skills/ship-it/SKILL.md": skill, "src/deep/needle.ts": "" },
  });
  await box(page).pressSequentially("/");
  await textOf(page.getByRole("listbox")).toContain("/compact");
  await textOf(page.getByRole("listbox")).not.toMatch(/\/__|\(removed\)/);
  await box(page).pressSequentially("ship");
  await page.getByRole("option", { name: /ship-it.*Ships the thing/ }).click();
  await box(page).pressSequentially("@need");
  await page.getByRole("option", { name: "src/deep/needle.ts", selected: true }).waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await page.keyboard.press("Enter");
  await draftOf(page).toBe("/ship-it @src/deep/needle.ts ");
});

test("/model, /effort and /rename show in the pickers and the title at once", async () => {
  const { page } = await web.openChat(phone);
  for (const text of ["/model opus-4-5", "/effort high", "/rename Release notes"]) await send(page, text);
  await page.getByRole("heading", { name: "Release notes" }).waitFor();
  await page.getByRole("button", { name: "Thinking: High" }).waitFor();
  await textOf(button(page, /^Model:/)).toContain("Opus 4.5");
  await page.getByText('The title is now "Release notes".').waitFor();
  await send(page, "/config language=Klingon");
  await page.getByText("/config does not work in a chat.").waitFor();
});

test("while a turn runs, messages are queued, edited, cancelled and steered", async () => {
  const { page, project } = await web.openChat(phone, { model: other });
  const door = gate(project);
  web.it.api.next(door.reply);
  await send(page, "begin");
  await log(page).getByText("Wait at the gate").waitFor();
  await send(page, "to be cancelled");
  await button(page, "Cancel queued message").click();
  await textOf(log(page)).not.toContain("to be cancelled");
  await send(page, "first wording");
  await button(page, "Edit queued message").click();
  await page.getByLabel("Edited message").fill("second wording");
  await button(page, "Save").click();
  await box(page).fill("turn left");
  await button(page, "Steer").click();
  await textOf(log(page)).toContain("Steering");
  expect(await flawsOf(page)).toEqual([]);

  door.open();
  await countOf(marks(page)).toBe(2);
  await textOf(log(page).getByRole("article").first()).toContain("You: turn left");
  const texts = ["turn left", "second wording", "first wording", "to be cancelled"];
  expect(texts.map((text) => timesSent(web.it.lastRequest, text) > 0)).toEqual([true, true, false, false]);
});

test("Stop keeps what was shown and leaves the chat usable", async () => {
  const { page } = await web.openChat(phone, { model: other });
  web.it.api.next({ text: "Half of a reply", stall: "after" });
  await send(page, "begin");
  await textOf(log(page)).toContain("Half of a reply");
  await button(page, "Stop").click();
  await textOf(log(page)).toMatch(/Half of a reply.*Stopped/);
  await say(page, "again");
  await textOf(log(page)).toMatch(/You said:.*again/s);
});

test("a file over the limit is refused before it is uploaded, with the limits stated", async () => {
  const { page } = await web.openChat(desktop, { model: other });
  await box(page).evaluate((_, size) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(size)], "huge.pdf"));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, limits.attachmentBytes + 1);
  await textOf(page.getByText("huge.pdf is too large.")).toContain("20 MB");
});

test("a phone offers its camera, and Enter makes a new line there", async () => {
  const { page } = await web.openChat(phone, { model: other });
  const input = await pick(page, "Take a photo", file("photo.png", png(8, 8)));
  expect(await input.getAttribute("capture")).toBe("environment");
  await button(page, "Remove photo.png").waitFor();
  await box(page).pressSequentially("one\ntwo");
  await draftOf(page).toBe("one\ntwo");
});

test("dictation adds what the browser heard to the draft", async () => {
  const chat = await web.it.chat(undefined, { model: other });
  const page = await web.newPage(desktop);
  // Chromium's own recognition is a service on the internet, so this one stands in for it.
  const standIn = await page.addInitScript(() => {
    window.SpeechRecognition = class {
      start() {
        this.onresult({ resultIndex: 0, results: [[{ transcript: " run the tests" }]] });
      }
      stop() {}
    };
  });
  await page.goto(`/chats/${chat.id}?token=${web.it.token}`);
  await standIn.dispose();
  await box(page).fill("Please");
  await button(page, "Dictate").click();
  await draftOf(page).toBe("Please run the tests");
});
