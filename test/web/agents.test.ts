import { expect, test } from "vitest";
import { calls, whenAsked } from "../agents/clients.ts";
import { other } from "../harness/index.ts";
import { box, button, countOf, flawsOf, log, say, send, sharedWeb, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";

const prices = { input: 0, cacheRead: 0, cacheWrite: 0, output: 10_000 };
const web = sharedWeb({ config: { defaultModel: other, models: { [other]: { prices } } } });

test("a parent shows its family, and stopping it offers to stop them", async () => {
  const { it } = web;
  const project = await it.project();
  const page = await web.open(`/projects/${project.id}/settings`, phone);
  await page.getByRole("checkbox", { name: /^Let agents start chats/ }).check();
  await page.getByLabel("Spend").fill("100");
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();
  expect(await flawsOf(page)).toEqual([]);

  whenAsked(it, {
    Ponder: { text: "Well", stall: "after" },
    Delegate: calls(
      ["create_chat", { text: "Ponder <b>pears</b>" }],
      ["create_chat", { text: "Count apples" }],
      ["schedule_wake_up", { seconds: 3600, note: "Look at the oven" }],
    ),
  });
  const parent = await it.chat(project);
  await visit(page, `/chats/${parent.id}`);
  await send(page, "Delegate");
  await log(page).getByRole("link", { name: "Started by a result of the child chat “Count apples”" }).waitFor();
  await page.getByText("2 child chats · 1 at work · Wakes at").waitFor();
  await send(page, "Ponder too");
  await log(page).getByText("Well", { exact: true }).waitFor();
  await button(page, /^Stop/).click();
  await button(page, "Stop them too").waitFor();

  await button(page, "Family tree").click();
  const tree = page.getByRole("dialog", { name: "Family tree" });
  await textOf(tree).toMatch(/Delegate.*Look at the oven.*Ponder <b>pears<\/b>.*Count apples/);
  expect(await flawsOf(page)).toEqual([]);
  await button(tree, "Cancel this wake-up").click();
  await textOf(tree).not.toContain("oven");
  await button(tree, "Close").click();
  const child = (await it.get(`/api/chats/${parent.id}/family`)).chats.find(({ title }) => title.includes("pears"));
  await it.send(child, "And plums");
  await it.send(child, "Ripe ones", { steer: true });
  await button(page, "Stop them too").click();
  await countOf(page.getByText("at work")).toBe(0);

  await button(page, "Family tree").click();
  await tree.getByRole("link", { name: /Ponder/ }).click();
  await textOf(log(page)).toMatch(/Started by the parent chat “Delegate”.*Stopped/s);
  await expect.poll(() => box(page).inputValue()).toBe("And plums\n\nRipe ones");
});

test("a budget that is set in the app warns in the chat, and then stops it", async () => {
  const { page, chat, project } = await web.openChat(phone);
  await visit(page, `/projects/${project.id}/settings`);
  await page.getByLabel("Per day").fill("1");
  await button(page, "Save").click();
  await page.getByText("Saved.").waitFor();
  await visit(page, `/chats/${chat.id}`);
  web.it.api.next("word ".repeat(72), "word ".repeat(20));
  await say(page, "One");
  await textOf(log(page)).toContain("daily budget of $1.00 is nearly used up");
  await say(page, "Two");
  await say(page, "Three");
  await textOf(log(page).getByRole("alert")).toContain("The project's daily budget of $1.00 was reached");
});

test("a token is made, shown once and revoked", async () => {
  const project = await web.it.project({ name: "Orchard" });
  const page = await web.open("/settings", phone);
  await page.getByRole("link", { name: "MCP and tokens" }).click();
  await page.getByLabel("Name", { exact: true }).fill("Robot");
  await page.getByRole("checkbox", { name: /^Only some projects/ }).check();
  await page.getByRole("checkbox", { name: project.name }).check();
  await button(page, "Make token").click();
  const authorization = `Bearer ${await page.getByText(/^tl_/).textContent()}`;
  const projects = () => web.it.request("GET", "/api/projects", undefined, { authorization });
  expect((await projects()).body.items).toMatchObject([{ id: project.id }]);
  expect(await flawsOf(page)).toEqual([]);

  await button(page, "Revoke Robot").click();
  await button(page.getByRole("dialog"), "Revoke").click();
  await page.getByText("There is none yet.").waitFor();
  expect((await projects()).status).toBe(401);
});
