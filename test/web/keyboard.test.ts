import { expect, test } from "vitest";
import { other } from "../harness/index.ts";
import { box, button, countOf, sharedWeb } from "./app.ts";
import { desktop } from "./chromium.ts";

const web = sharedWeb();
const hasFocus = (locator) => expect.poll(() => locator.evaluate((element) => element === document.activeElement));

/** A busy browser runs key presses ahead of timers and of React's deferred work. Here it does so every time. */
async function whileBusy(page, keys) {
  await page.evaluate(() => {
    const [{ setTimeout }, { postMessage }, held] = [window, MessagePort.prototype, []];
    window.setTimeout = (...args) => (args[1] ? setTimeout(...args) : -held.push(() => setTimeout(...args)));
    MessagePort.prototype.postMessage = function (...args) {
      held.push(() => postMessage.apply(this, args));
    };
    window.catchUp = () => {
      window.setTimeout = setTimeout;
      MessagePort.prototype.postMessage = postMessage;
      for (const step of held) step();
      return new Promise((resolve) => setTimeout(resolve));
    };
  });
  for (const key of keys) await page.keyboard.press(key);
  await page.evaluate(() => window.catchUp());
}

test("the welcome page takes no focus, so shortcuts work before there is a project", async () => {
  const page = await web.load("/");
  await page.getByLabel("Folder path").waitFor();
  await page.keyboard.type("gs");
  await expect.poll(() => new URL(page.url()).pathname).toBe("/settings");
});

test("a shortcut of two keys outlasts a list that arrives between them", async () => {
  await web.it.project();
  const page = await web.newPage(desktop);
  const arrival = {};
  const arrived = new Promise((resolve) => Object.assign(arrival, { resolve }));
  await page.route(/\/api\/(projects|chats)(\?|$)/, (route) => arrived.then(() => route.continue()));
  await page.goto(`/?token=${web.it.token}`);
  await page.getByRole("heading", { name: "Home" }).waitFor();
  // The second key must follow within a second, however slow the machine is.
  await page.evaluate(() => {
    const { setTimeout } = window;
    window.setTimeout = (step, ms) => (ms === 1000 ? 0 : setTimeout(step, ms));
  });
  await page.keyboard.press("g");
  arrival.resolve();
  await button(page.getByRole("main"), "New chat").waitFor();
  await page.keyboard.press("p");
  await hasFocus(page.getByLabel("Folder path")).toBe(true);
  await page.unrouteAll();
});

test.each([
  ["has just closed", ["Shift+?", "Escape"]],
  ["is still open", ["Shift+?"]],
])("a shortcut moves the focus when a dialog %s", async (_, keys) => {
  const page = await web.open("/settings");
  await page.getByRole("heading", { level: 1 }).waitFor();
  await whileBusy(page, [...keys, "g", "p"]);
  await hasFocus(page.getByLabel("Folder path")).toBe(true);
});

test.each([
  ["the palette", null, ["ControlOrMeta+k", "Escape"]],
  ["a command of the palette", null, ["ControlOrMeta+k", ..."light", "Enter"]],
  ["a dialog that took the palette's place", null, ["ControlOrMeta+k", "ControlOrMeta+/", "Escape"]],
  ["a dialog that a shortcut leaves", null, ["ControlOrMeta+/", "/"]],
  ["a menu", "Chat actions", ["Enter", "Escape", "/"]],
  ["a popover", /^Model:/, ["Enter", "Escape", "/"]],
])("what is typed straight after %s reaches the message box", async (_, opener, keys) => {
  // The code of menus and popovers is fetched on demand, and must not be there yet.
  const { page } = await (opener ? web.loadChat : web.openChat)(desktop, { model: other });
  if (opener) await button(page, opener).focus();
  await whileBusy(page, [...keys, ..."gh"]);
  await page.keyboard.type("ost");
  // Keys that were pressed while a popover's code was fetched arrive a moment later.
  await expect.poll(() => box(page).inputValue()).toBe("ghost");
  await countOf(page.locator("[role=dialog], [role=menu]")).toBe(0);
});

test("a dialog that a menu opened hands the focus to the menu's button", async () => {
  const { page } = await web.openChat(desktop, { model: other });
  await button(page, "Chat actions").click();
  await page.getByRole("menuitem", { name: "Rename" }).click();
  await hasFocus(page.getByLabel("Title")).toBe(true);
  await page.keyboard.press("Escape");
  await hasFocus(button(page, "Chat actions")).toBe(true);
});

test("after a choice in a picker, what is typed reaches the message box", async () => {
  const { page } = await web.openChat(desktop, { model: other });
  await button(page, /^Model:/).click();
  await page.getByRole("option", { name: /Sonnet 4.5/ }).click();
  await hasFocus(box(page)).toBe(true);
  await button(page, /^Thinking:/).focus();
  await page.keyboard.press("Enter");
  await page.getByRole("menuitemradio", { name: "High" }).press("Enter");
  await hasFocus(box(page)).toBe(true);
  await button(page, /^Model:/).click();
  await page.keyboard.press("Escape");
  await hasFocus(box(page)).toBe(true);
});

test("the focus stays near when its row is removed, its button is disabled or its page is left", async () => {
  const project = await web.it.project();
  for (const title of ["Last", "Erased", "Restored"]) {
    const { id } = await web.it.chat(project);
    await web.it.patch(`/api/chats/${id}`, { title });
    await web.it.delete(`/api/chats/${id}`);
  }
  const page = await web.open("/trash");
  const row = (title) => page.getByRole("main").getByRole("listitem").filter({ hasText: title });
  await button(row("Restored"), "Restore").press("Enter");
  await hasFocus(row("Erased")).toBe(true);

  await button(row("Erased"), "Erase").press("Enter");
  await button(page, "Erase for good").press("Enter");
  await countOf(row("Erased")).toBe(0);
  await countOf(page.locator("main :focus")).toBe(1);
  expect((await web.it.get("/api/chats?view=trash")).items).toMatchObject([{ title: "Last" }]);

  await row("Last").getByRole("link").press("Enter");
  await page.getByText("This chat is in the trash.").waitFor();
  await countOf(page.locator("main :focus")).toBe(1);
  await page.keyboard.type("gs");
  await hasFocus(page.getByRole("heading", { level: 1, name: "Settings" })).toBe(true);

  await page.keyboard.type("gp");
  await page.getByLabel("Folder path").fill(`${project.path}/`);
  await page.getByText("No folders inside.").waitFor();
  const parent = button(page, "Parent folder");
  await parent.focus();
  await parent.evaluate((element) => element.toggleAttribute("disabled"));
  await hasFocus(parent.locator("..")).toBe(true);
  await parent.evaluate((element) => element.toggleAttribute("disabled"));
  await hasFocus(parent).toBe(true);
});
