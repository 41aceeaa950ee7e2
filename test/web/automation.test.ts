import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { listenTo, signed, startReceiver } from "../automation/receiver.ts";
import { bash, other } from "../harness/index.ts";
import { button, flawsOf, log, sharedWeb, sidebar, textOf, visit } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const web = sharedWeb();
const field = (page, name) => page.getByLabel(name, { exact: true });
const region = (page, name) => page.getByRole("region", { name });

test("a trigger is added, run, paused and deleted", async () => {
  const project = await web.it.project({ model: other });
  const page = await web.open("/", phone);
  await (await sidebar(page)).getByRole("link", { name: "Automation" }).click();
  await page.getByRole("link", { name: "New trigger" }).click();
  await field(page, "Project").selectOption(project.id);
  await field(page, "Name").fill("<b>Nightly</b>");
  await field(page, "Prompt").fill("Check the build");
  await field(page, "Cron line").fill("0 25 * * *");
  await textOf(region(page, "Next runs")).toContain("is not valid");
  await field(page, "Cron line").fill("30 6 29 2 *");
  await field(page, "Time zone").fill("Asia/Tokyo");
  await textOf(region(page, "Next runs")).toMatch(/February 29, \d+ at 6:30:00\sAM GMT\+9/);
  await textOf(region(page, "Next runs")).toContain("at 06:30, on day 29 of the month, only in February");
  await button(page, "Add the trigger").click();

  await button(page, "Run now").click();
  await textOf(region(page, "Latest runs")).toContain("done");
  await button(page, "Pause").click();
  await button(page, "Resume").waitFor();
  expect(await flawsOf(page)).toEqual([]);
  await page.getByRole("link", { name: "Open the chat" }).click();
  await textOf(log(page)).toMatch(/<b>Nightly<\/b>.*You said: Check the build/s);
  await page.goBack();

  await field(page, "Fires").selectOption("webhook");
  await field(page, "GitHub events").pressSequentially("push, issues.opened");
  await button(page, "Save").click();
  const shownSecret = page.getByText(/^whsec_/);
  const firstSecret = await shownSecret.textContent();
  await button(page, "Replace the secret").click();
  await button(page, "Replace").click();
  await textOf(shownSecret).not.toBe(firstSecret);
  const secret = await shownSecret.textContent();
  await button(page, "Resume").click();
  await button(page, "Pause").waitFor();
  await web.it.post(new URL(await page.getByText(/\/hooks\//).textContent()).pathname, "{}", {
    ...signed(secret, "{}"),
    "x-github-event": "star",
  });
  await textOf(region(page, "Latest runs")).toMatch(/on a webhook.*does not want the GitHub event star/s);
  expect((await web.it.get("/api/triggers")).items[0].githubEvents).toEqual(["push", "issues.opened"]);

  await button(page, "Delete the trigger").click();
  await button(page, "Delete").click();
  await page.getByText("No triggers yet").waitFor();
});

test("the curator is turned on and run", async () => {
  const project = await web.it.project({ model: other });
  await web.it.say(await web.it.chat(project), "hello");
  const page = await web.open(`/automation/curator/${project.id}`, phone);
  await page.getByRole("checkbox", { name: /^Run by itself/ }).check();
  await button(page, "Save").click();
  await page.getByText("Next run").waitFor();
  web.it.api.next("<overview>A greeting.</overview>");
  await button(page, "Run now").click();
  await expect.poll(() => readFileSync(join(project.path, "OVERVIEW.md"), "utf8")).toContain("A greeting.");
  expect(await flawsOf(page)).toEqual([]);
});

test("a chat notifies only once its page is left", async () => {
  const receiver = await listenTo(web.it);
  const chat = await web.it.chat(undefined, { model: other });
  const page = await web.open("/");
  const reported = (looking) =>
    page.waitForResponse(
      (answer) => answer.url().endsWith("/presence") && answer.request().postDataJSON().looking === looking,
    );
  await Promise.all([reported(true), visit(page, `/chats/${chat.id}`)]);
  await web.it.say(chat, "seen");
  await Promise.all([reported(false), (await sidebar(page)).getByRole("link", { name: "Automation" }).click()]);
  await web.it.say(chat, "unseen");
  await expect.poll(() => receiver.json().map(({ text }) => text)).toEqual(["You said: unseen"]);
});

test("an approval that was left on screen notifies once its tab leaves the app", async () => {
  const receiver = await listenTo(web.it, { kinds: ["approval"] });
  const chat = await web.it.chat(await web.it.project({ model: other, permissions: "ask" }));
  const page = await web.open("/");
  await Promise.all([page.waitForResponse(/presence$/), visit(page, `/chats/${chat.id}`)]);
  web.it.api.next(bash("touch left"));
  await web.it.send(chat, "Go");
  await button(page, "Deny").waitFor();
  expect(receiver.got).toEqual([]);
  await page.goto("about:blank");
  await expect.poll(receiver.json).toMatchObject([{ kind: "approval", chatId: chat.id }]);
});

test("channels, devices and tokens can be told apart, and a channel is changed and removed", async () => {
  const t = web.it;
  for (const { id } of (await t.get("/api/channels")).items) await t.delete(`/api/channels/${id}`);
  const receiver = await startReceiver();
  for (const topic of ["one", "two"]) await t.post("/api/channels", { url: `${receiver.url}/${topic}` });
  const page = await web.open("/automation/notifications", desktop);
  const row = (text) => page.getByRole("main").getByRole("listitem").filter({ hasText: text });
  await button(row("(2)"), "Edit").click();
  const dialog = page.getByRole("dialog");
  await field(dialog, "Name").fill("Pager");
  for (const name of [/ends/, /pauses/, /budget/]) await dialog.getByRole("checkbox", { name }).uncheck();
  await button(dialog, "Save").click();
  await textOf(row("Pager")).toContain("Only when a turn fails, or an approval is needed");
  await button(row("Pager"), "Remove").click();
  await row("Pager").waitFor({ state: "detached" });
  expect(await page.getByText("Cannot destructure").count()).toBe(0);

  const tokens = [await t.post("/api/tokens", { name: "Robot" }), await t.post("/api/tokens", { name: "Robot" })];
  await visit(page, "/tokens");
  for (const { id } of tokens) await row(id.slice(0, 8)).waitFor();
  await web.open("/", phone);
  await visit(page, "/settings");
  await textOf(row("(2)")).toMatch(/Chrome.*Signed in/s);
});
