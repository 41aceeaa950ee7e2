import { expect, test } from "vitest";
import { button, flawsOf, sharedWeb, textOf } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb();

async function type(field, text) {
  await field.clear();
  await field.pressSequentially(text);
}

test("a budget is read as it was meant, and only emptying it lifts it", async () => {
  const project = await web.it.project();
  const path = `/api/budget?projectId=${project.id}`;
  const stored = () => expect.poll(() => web.it.get(path));
  await web.it.patch(path, { turnUsd: 1.125, dayUsd: 5 });
  const page = await web.open(`/projects/${project.id}/settings`, phone);
  const [day, save] = [page.getByLabel("Per day"), button(page, "Save")];

  await type(day, "1,50");
  await web.it.patch(path, { totalUsd: 90 });
  await save.click();
  await stored().toMatchObject({ turnUsd: 1.125, dayUsd: 1.5, totalUsd: 90 });
  await page.getByText("Saved.").waitFor();

  await type(day, "abc");
  await day.press("Enter");
  await textOf(page.getByRole("alert")).toContain("Give a number above zero, in US dollars");
  await type(day, "2,500");
  await day.press("Enter");
  await textOf(page.getByRole("alert")).toBe("Does 2,500 mean 2.5 or 2500?");
  expect(await flawsOf(page)).toEqual([]);
  await stored().toMatchObject({ dayUsd: 1.5 });
  await button(page, "$2500").click();
  await page.getByLabel("Per turn").clear();
  await save.click();
  await stored().toMatchObject({ turnUsd: null, dayUsd: 2500, totalUsd: 90 });
});

test("the self-driving caps and a trigger's numbers are read the same way", async () => {
  const project = await web.it.project();
  const page = await web.open(`/projects/${project.id}/settings`);
  await type(page.getByLabel("Spend"), "1,50");
  await page.getByLabel("Depth").clear();
  await page.getByLabel("Spend").press("Enter");
  await textOf(page.getByRole("alert")).toContain("Give a whole number from 0 to");
  await type(page.getByLabel("Depth"), "１");
  await button(page, "Save").click();
  const caps = () => web.it.get(`/api/projects/${project.id}/self-driving`);
  await expect.poll(caps).toMatchObject({ maxUsd: 1.5, maxDepth: 1 });

  const settings = { name: "Review", prompt: "Review it", webhook: true, budgetUsd: 3 };
  const { id } = await web.it.post(`/api/projects/${project.id}/triggers`, settings);
  await page.goto(`/automation/triggers/${id}`);
  const budget = page.getByLabel("Budget for one run");
  await type(budget, "€4");
  await budget.press("Enter");
  await textOf(page.getByRole("alert")).toContain("in US dollars");
  await page.reload();
  await expect.poll(() => budget.inputValue()).toBe("€4");
  await textOf(page.getByRole("alert")).toContain("in US dollars");
  await button(page, "Discard").click();
  await expect.poll(() => budget.inputValue()).toBe("3");
  await type(budget, "$1,50");
  await type(page.getByLabel("Minutes to wait"), "2,5");
  await budget.press("Enter");
  await expect.poll(() => web.it.get(`/api/triggers/${id}`)).toMatchObject({ budgetUsd: 1.5, approvalMinutes: 2.5 });
});
