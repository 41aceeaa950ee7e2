import deferred from "p-defer";
import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { addTrigger, leapDay } from "../automation/steps.ts";
import { other } from "../harness/index.ts";
import { button, countOf, sharedWeb, textOf, visit } from "./app.ts";

const web = sharedWeb();
const many = limits.defaultPageItems + 7;

test("a trigger's runs, the imports and the palette page to their end, and the CLI says when it stops short", async () => {
  const t = web.it;
  const project = await t.project({ model: other });
  const trigger = await addTrigger(t, project, { cron: leapDay });
  t.api.next({ stall: "before" });
  const path = t.folder();
  for (let index = 0; index < many; index++) {
    await t.post(`/api/triggers/${trigger.id}/runs`);
    await t.chat(project, { title: `Orchard ${index}` });
    await t.get(`/api/imports/${(await t.post("/api/imports", { path })).id}?wait=10`);
  }

  const page = await web.open(`/automation/triggers/${trigger.id}`);
  const runs = page.getByRole("region", { name: "Latest runs" });
  await button(runs, "Show more").click();
  await expect.poll(() => runs.getByRole("listitem").count()).toBe(many);
  expect(await button(runs, "Show more").count()).toBe(0);

  await page.keyboard.press("Control+k");
  await page.getByRole("dialog").getByRole("combobox").fill("Orchard");
  await page.getByRole("option", { name: "Show more" }).click();
  await expect.poll(() => page.getByRole("option", { name: /^Orchard/ }).count()).toBe(many);

  await visit(page, "/import");
  await expect.poll(() => page.getByRole("region", { name: "Imports" }).getByText(path).count()).toBe(many);
  expect((await t.cli(["chats"])).stderr).toContain("There are more than these 50. Raise --limit");
});

test("the context chart goes back to the first turn, and Search takes keys before the rest of it has loaded", async () => {
  const chat = await web.it.chat(await web.it.project({ model: other }));
  for (let index = 0; index <= limits.chartedTurns; index++) await web.it.say(chat, `Step ${index}.`);
  const page = await web.load(`/chats/${chat.id}/context`);
  const panel = page.getByRole("dialog");
  await countOf(panel.getByRole("radio")).toBe(limits.chartedTurns);
  expect(await page.evaluate(() => document.activeElement.role)).toBe("dialog");
  await button(panel, "Earlier turns").click();
  await textOf(panel).toContain("Step 0.");
  await button(panel, "Later turns").click();
  await textOf(panel).toContain(`Step ${limits.chartedTurns}.`);
  await page.keyboard.press("Escape");

  const loading = deferred<void>();
  await page.route("**/assets/*.js", (route) => loading.promise.then(() => route.continue()));
  await page.getByRole("heading", { level: 1 }).focus();
  await page.keyboard.type("gfStep 7");
  loading.resolve();
  await expect.poll(() => page.getByRole("searchbox").inputValue()).toBe("Step 7");
  await page.unrouteAll({ behavior: "wait" });
});
