import { expect, test } from "vitest";
import { button, flawsOf, log, say, sharedWeb, textOf } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const web = sharedWeb({ env: { ANTHROPIC_API_KEY: undefined }, config: { providers: {} } });
const [claudeKey, routerKey] = ["sk-dummy-for-the-welcome-page", "sk-dummy-for-the-added-provider"];

test("the welcome page takes the key that is missing", async () => {
  const page = await web.open("/", phone);
  await page.getByLabel("Anthropic API key").fill("two words");
  await button(page, "Save key").click();
  await textOf(page.getByRole("alert")).toContain("a space");
  await page.getByLabel("Anthropic API key").fill(` "${claudeKey}" `);
  await button(page, "Save key").click();
  await textOf(page.getByRole("region", { name: "Providers" })).toMatch(/claude Ready/);
  expect(await page.getByLabel("Anthropic API key").count()).toBe(0);
  await web.it.post("/api/accounts/default/test");
  expect(web.it.lastRequest.apiKey).toBe(claudeKey);
});

test("a provider is added in Settings and used at once, and its chat says when it is removed", async () => {
  Object.assign(web.it.api.models, { server: "openrouter", list: [{ id: "scripted", contextTokens: 100_000 }] });
  const { page } = await web.openChat(desktop);
  const providers = page.getByRole("region", { name: "Providers" });
  const form = page.getByRole("dialog");
  await page.getByRole("link", { name: "Settings", exact: true }).click();
  await button(providers, "Add a provider").click();
  await form.getByLabel("Provider").selectOption("Ollama");
  expect(await form.getByLabel("URL").inputValue()).toMatch(/:11434\/v1$/);
  await form.getByLabel("Provider").selectOption("OpenRouter");
  await form.getByLabel("URL").fill(web.it.api.url);
  await button(form, "Add").click();
  await textOf(form.getByRole("alert")).toContain("needs a key");
  await form.getByLabel("API key").fill(routerKey);
  expect(await flawsOf(page)).toEqual([]);
  expect(await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))).not.toContain(routerKey);
  await button(form, "Add").click();
  await button(providers, "Test openrouter").click();
  await textOf(providers.getByRole("status")).toBe("It works: openrouter/scripted answered.");

  await page.goBack();
  await button(page, /^Model:/).click();
  await page.getByRole("option", { name: /scripted/i }).click();
  await say(page, "Hello there");
  await textOf(log(page)).toContain("You said: Hello there");
  expect(web.it.lastRequest).toMatchObject({ format: "openai-chat", apiKey: routerKey });

  await page.goForward();
  await button(providers, "Remove openrouter").click();
  await button(form, "Remove").click();
  await textOf(providers).not.toContain("openrouter");
  await page.goBack();
  await textOf(page.getByRole("note")).toContain("Provider 'openrouter' was removed.");
});

test("a chat that is pinned to a removed account says so", async () => {
  await web.it.post("/api/accounts", { name: "spare", apiKey: "sk-dummy-for-the-spare-account" });
  const chat = await web.it.chat(undefined, { account: "spare" });
  await web.it.delete("/api/accounts/spare");
  const page = await web.open(`/chats/${chat.id}`);
  await button(page.getByRole("note").filter({ hasText: "Account 'spare' was removed." }), "Unpin").click();
  await expect.poll(async () => (await web.it.get(`/api/chats/${chat.id}`)).account).toBeNull();
});
