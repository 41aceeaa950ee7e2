import { expect, test } from "vitest";
import { bash, other } from "../harness/index.ts";
import { button, countOf, log, say, send, sharedWeb, textOf } from "./app.ts";

const web = sharedWeb({ config: { defaultModel: other } });

test("a wait shows its cause and a countdown, and a long limit offers to wait or to change model", async () => {
  const { it } = web;
  const { page } = await web.openChat();
  it.api.next({ text: "Half a", breakOff: "drop" }, { error: { status: 429, message: "Slow down", retryAfter: 59 } });
  await send(page, "Hello");
  const wait = /Slow down.*Retry 2 of 2 in \d+ s/;
  await textOf(page.getByRole("main")).toMatch(wait);
  await countOf(page.getByText("Half a")).toBe(0);
  await page.reload();
  await textOf(page.getByRole("main")).toMatch(wait);
  await button(page, /^Stop/).click();
  await log(page).getByText("Stopped").waitFor();

  it.api.next(bash("echo ran"), { error: { status: 429, retryAfter: 600 } }, "Finished elsewhere.");
  await say(page, "Dig in");
  await button(page, "Wait for the reset").click();
  await button(page, "Cancel queued message").waitFor();
  await countOf(button(page, "Wait for the reset")).toBe(0);
  await button(page, "Cancel queued message").click();
  await button(page, "Wait for the reset").waitFor();
  await countOf(page.getByText("Cancelled “”")).toBe(0);
  await button(page, "Go on with another model").click();
  await page
    .getByRole("menuitemradio", { name: /^Haiku/ })
    .first()
    .click();
  await log(page).getByText("Finished elsewhere.").waitFor();
  await button(page, /^Model: Haiku/).waitFor();
  expect(it.lastRequest.toolResults).toHaveLength(1);
});
