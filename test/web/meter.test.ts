import { expect, test } from "vitest";
import { other } from "../harness/index.ts";
import { box, button, countOf, marks, say, send, sharedWeb, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";
import { png } from "./pictures.ts";

const web = sharedWeb();
const count = (number) => number.toLocaleString("en");

test("each turn's mark, the gauge, the chart and the usage page show what the server measured", async () => {
  const { it } = web;
  const { page, chat } = await web.openChat(phone, { name: "Metered" });
  await say(page, "one");
  await say(page, "two");
  await textOf(marks(page).last()).toMatch(/^Continuity: 9\d% cached · \$0\.\d+$/);
  await it.restart();
  const { usage, continuity } = await it.say(chat, "three");
  await countOf(marks(page)).toBe(3);

  await marks(page).last().click();
  const opened = textOf(page.getByRole("dialog", { name: "Continuity" }));
  await opened.toMatch(new RegExp(`^${continuity.cause}.*reattach / session_shutdown`));
  await opened.toContain(`Cached tokens${count(usage.cacheReadTokens)}Uncached tokens${count(usage.uncachedTokens)}`);
  await page.keyboard.press("Escape");
  await textOf(page.getByRole("link", { name: /^Context/ })).toBe(`${Math.floor(usage.contextTokens / 2000)}%`);

  const cacheLine = page.getByText(/ a send takes /);
  await textOf(cacheLine).toBe(`Cached for 5 min · then a send takes ~$${(usage.contextTokens * 3.75e-6).toFixed(2)}`);
  await button(page, "Keep warm").click();
  await page.getByRole("menuitem", { name: "For 1 hour" }).click();
  await textOf(button(page, /^Kept warm/)).toMatch(/^Kept warm until .* · ~\$0\.\d+$/);
  await button(page, /^Kept warm/).click();
  await page.getByRole("menuitem", { name: "Stop keeping it warm" }).click();
  await button(page, "Keep warm").waitFor();
  await button(page, /^Model:/).click();
  await textOf(page.getByRole("option", { name: "Sonnet 4.5" })).toContain("cached · $0.00");
  const forecast = await page.getByRole("option", { name: "Opus 4.5" }).textContent();
  expect(1000 * forecast.match(/sends ~([\d.]+)K tokens · \$/)[1]).toBeCloseTo(usage.contextTokens, -3.3);
  await page.keyboard.press("Escape");

  await it.say(chat, "four", { model: other });
  await page.getByRole("link", { name: /^Context/ }).click();
  const columns = page.getByRole("group", { name: "Input tokens by turn" }).getByRole("radio");
  await countOf(columns).toBe(4);
  const described = await columns.evaluateAll((all) => all.map((column) => column.ariaLabel));
  expect(described[2]).toBe(
    `${count(usage.cacheReadTokens)} cached and ${count(usage.uncachedTokens)} uncached tokens, agent restarted`,
  );
  expect(described[3]).toContain("switched to scripted");

  // A turn that fails before any request is answered costs nothing, which is not a price.
  it.api.next({ error: { status: 400 } });
  await it.say(chat, "five", { model: other });
  await visit(page, "/usage");
  const { total } = await it.get(`/api/stats?projectId=${chat.projectId}`);
  const line = (table, label) => textOf(page.getByRole("table", { name: table }).getByRole("row", { name: label }));
  await line("By project", "Metered").toMatch(new RegExp(`\\$${total.estimatedCostUsd.toFixed(2)}$`));
  await line("By model", other).toContain("no price");
  await line("By reason", "session_shutdown").toContain(continuity.cause);
  await countOf(
    page.getByRole("group", { name: "Cost by day" }).getByRole("radio", { name: /: \$0\.\d*[1-9]/ }),
  ).toBeGreaterThan(0);
});

test("settings show a blocked account, and unblock it", async () => {
  const { page } = await web.openChat(phone);
  web.it.api.next({ error: { status: 429, retryAfter: 3600 } });
  await send(page, "too much");
  await page.getByRole("alert").waitFor();
  await visit(page, "/settings");
  const accounts = page.getByRole("region", { name: "Claude accounts" });
  await textOf(accounts).toMatch(/Blocked.*until/);
  await button(accounts, "Unblock").click();
  await textOf(accounts).toContain("Ready");
});

test("continuity that is switched off is mentioned once", async () => {
  const { page } = await web.openChat(phone, { continuity: false, model: other });
  await say(page, "one");
  await say(page, "two");
  expect((await marks(page).allTextContents()).map((text) => text.includes("Continuity off"))).toEqual([true, false]);
});

test("the composer tells what a first image costs, and offers to compact a large chat before it", async () => {
  const { it } = web;
  const { page, chat } = await web.openChat(phone, { model: "claude/claude-sonnet-5-6" });
  it.api.next({ text: "Noted." });
  await it.send(chat, "A long prompt. ".repeat(40_000));
  const cacheLine = page.getByText(/ a send takes /);
  await textOf(cacheLine).toMatch(/^Cached for/);
  await box(page).fill("And this?");
  const file = { name: "a.png", mimeType: "image/png", buffer: png(4, 4) };
  await page.locator("input[type=file]").first().setInputFiles(file);
  await textOf(cacheLine).toBe("A first image resets the cache · a send takes ~$0.38");
  await page.getByText("pays off at once").waitFor();
  it.api.next({ text: "<summary>Long.</summary>" });
  await button(page, "Compact first").click();
  await textOf(cacheLine).toMatch(/^Not cached yet · a send takes ~\$0\.0/);
  expect(await box(page).inputValue()).toBe("And this?");
});
