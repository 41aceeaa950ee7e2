import { expect, test } from "vitest";
import { button, countOf, flawsOf, say, sharedWeb, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";

const list = Array.from({ length: 300 }, (_, n) => ({ id: `lab/m${n}` }));
const web = sharedWeb({
  api: { models: { server: "openrouter", list } },
  config: (url) => ({
    providers: {
      router: { kind: "openai-compatible", server: "openrouter", baseUrl: `${url}/v1` },
      google: { kind: "google", baseUrl: `${url}/v1beta` },
    },
  }),
});

test("a chat and a project on a retired model move to its successor in one step", async () => {
  const { page, project } = await web.openChat(phone, { model: "google/gemini-2.5-pro" });
  await textOf(page.getByRole("note")).toContain("google/gemini-2.5-pro was retired on 2026-12-01.");
  expect(await flawsOf(page)).toEqual([]);
  await button(page, "Switch to gemini-3.8-flash").click();
  await countOf(page.getByRole("note")).toBe(0);
  await say(page, "Hello");
  expect(web.it.lastRequest.model).toBe("gemini-3.8-flash");

  await visit(page, `/projects/${project.id}/settings`);
  await button(page, "Switch to gemini-3.8-flash").click();
  await button(page, /^Save/).first().click();
  await expect
    .poll(async () => (await web.it.get(`/api/projects/${project.id}`)).model)
    .toBe("google/gemini-3.8-flash");
});

test("the picker shows a few of several hundred models, and its search finds the rest", async () => {
  await web.it.post("/api/models/refresh");
  const { page } = await web.loadChat(phone);
  await button(page, /^Model:/).click();
  await countOf(page.getByRole("option", { name: /^lab\// })).toBe(20);
  expect(await page.getByRole("option", { name: /gemini-2.5-pro/ }).count()).toBe(0);
  await page.getByPlaceholder("Find a model").fill("m299");
  await page.getByRole("option", { name: /^lab\/m299/ }).click();
  await say(page, "Hello");
  expect(web.it.lastRequest.model).toBe("lab/m299");

  web.it.api.next({ error: { status: 404, message: "No endpoints found for lab/m299." } });
  await say(page, "And now?");
  await button(page, "Retry on lab/m0").click();
  await expect.poll(() => web.it.lastRequest).toMatchObject({ model: "lab/m0", prompt: "And now?" });
});
