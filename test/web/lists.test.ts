import { expect, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { addTrigger, leapDay } from "../automation/steps.ts";
import { other } from "../harness/index.ts";
import { button, devices, sharedWeb } from "./app.ts";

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

  const page = await web.open(`/automation/triggers/${trigger.id}`, devices[0][1]);
  const runs = page.getByRole("region", { name: "Latest runs" });
  await button(runs, "Show more").click();
  await expect.poll(() => runs.getByRole("listitem").count()).toBe(many);
  expect(await button(runs, "Show more").count()).toBe(0);

  await page.keyboard.press("Control+k");
  await page.getByRole("dialog").getByRole("combobox").fill("Orchard");
  await page.getByRole("option", { name: "Show more" }).click();
  await expect.poll(() => page.getByRole("option", { name: /^Orchard/ }).count()).toBe(many);

  await page.goto("/import");
  await expect.poll(() => page.getByRole("region", { name: "Imports" }).getByText(path).count()).toBe(many);
  expect((await t.cli(["chats"])).stderr).toContain("There are more than these 50. Raise --limit");
});
