import { expect, test } from "vitest";
import { other, timesSent } from "../harness/index.ts";
import { box, button, countOf, log, marks, say, sharedWeb, textOf } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const web = sharedWeb({ config: { defaultModel: other } });
const turn = (page, prompt) =>
  log(page)
    .getByRole("article")
    .filter({ hasText: `You: ${prompt}` });

test("an edit and a retry each leave a branch, and the switcher goes back to it", async () => {
  const { page } = await web.openChat(phone);
  await say(page, "apples");
  await say(page, "pears");
  await button(turn(page, "pears"), "Edit message").click();
  await page.getByLabel("Edited message").fill("plums");
  await button(page, "Send again").click();
  await textOf(marks(page).last()).toContain("Branched");
  await textOf(log(page)).not.toContain("pears");
  expect(timesSent(web.it.lastRequest, "pears")).toBe(0);

  web.it.api.next("A second take.");
  await button(turn(page, "plums"), "Retry this turn").click();
  await turn(page, "plums").filter({ hasText: "A second take." }).locator("footer").waitFor();
  await button(page, "3 branches").click();
  await page.getByRole("menuitemradio", { name: /^pears/ }).click();
  await textOf(log(page)).toContain("You said: pears");
  await textOf(log(page)).not.toContain("plums");
});

test("a fork is a new chat, and a rewind hands the message back", async () => {
  const { page, chat } = await web.openChat(desktop);
  await say(page, "apples");
  await say(page, "pears");
  await button(turn(page, "apples"), "Fork from here").click();
  await page.waitForURL(({ pathname }) => !pathname.includes(chat.id));
  await countOf(marks(page)).toBe(1);
  await say(page, "figs");
  expect(["You said: apples", "pears"].map((text) => timesSent(web.it.lastRequest, text))).toEqual([1, 0]);

  await page.goBack();
  await button(turn(page, "pears"), "Rewind to before this message").click();
  await countOf(marks(page)).toBe(1);
  await expect.poll(() => box(page).inputValue()).toBe("pears");
});

test("a chat is rewound to a message in the middle of a turn", async () => {
  const { page } = await web.openChat();
  web.it.api.next(
    { text: "First I look.", toolCalls: [{ name: "Bash", input: { command: "echo seen" } }] },
    "Then I finish.",
  );
  await say(page, "begin");
  await log(page).getByText("First I look.").hover();
  await button(page, "Rewind to here").click();
  await textOf(log(page)).not.toContain("Then I finish.");
  await say(page, "otherwise");
  expect(["First I look.", "Then I finish."].map((text) => timesSent(web.it.lastRequest, text))).toEqual([1, 0]);
});
