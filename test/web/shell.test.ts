import { expect, test } from "vitest";
import { box, button, flawsOf, sharedWeb, textOf } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb();

test("on a phone the shell survives a reload, takes Ctrl and the arrows, and is quoted to the agent", async () => {
  const chat = await web.it.chat();
  const page = await web.open(`/chats/${chat.id}/terminal`, phone);
  const screen = page.locator(".xterm-rows");
  await page.locator(".xterm-screen").click();
  await page.keyboard.type("PS1='> '\nsh -c 'echo answer=$((6*7)); exec sleep 60'\n");
  await textOf(screen).toContain("answer=42");

  await page.reload();
  await textOf(screen).toContain("answer=42");
  await button(page, "Ctrl").tap();
  await page.keyboard.type("c");
  await textOf(screen).toMatch(/\^C\s*>/);
  await button(page, "Up").tap();
  await textOf(screen).toMatch(/\^C\s*>\ssh\s-c/);
  expect(await flawsOf(page)).toEqual([]);

  await button(page, "Quote screen").tap();
  await expect.poll(() => box(page).inputValue()).toMatch(/```console\n.*answer=42\n/s);
});
