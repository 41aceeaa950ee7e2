import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { other } from "../harness/index.ts";
import { box, button, countOf, log, marks, say, send, sharedWeb, textOf } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const web = sharedWeb({ serviceWorker: true });
const words = Array.from({ length: 60 }, (_, index) => `w${index}`).join(" ");
const replyOn = (page) => expect.poll(async () => (await log(page).locator(".prose").allTextContents()).join("|"));
const promptsOf = async (chat) =>
  (await web.it.get(`/api/chats/${chat.id}/turns`)).items.map(({ prompts }) => prompts[0].text);

test("a reload, a dropped connection and a second tab in mid-reply each end with the same text, once", async () => {
  const { page } = await web.openChat(phone, { model: other });
  web.it.api.next({ text: words, chunkDelayMs: 75 });
  await send(page, "talk");
  await replyOn(page).toContain("w10 ");
  await page.reload();
  await replyOn(page).toMatch(/^w0 w1 /);
  const second = await page.context().newPage();
  await second.goto(page.url());
  await replyOn(second).toMatch(/^w0 w1 /);
  await page.context().setOffline(true);
  await textOf(page.getByRole("status")).toContain("No connection");
  await page.context().setOffline(false);
  for (const tab of [page, second]) {
    await marks(tab).waitFor();
    await replyOn(tab).toBe(words);
  }
});

test("a server restart in mid-reply keeps the text, once, and the chat goes on", async () => {
  const { page } = await web.openChat(desktop);
  web.it.api.next({ text: words, stall: "after" });
  await send(page, "talk");
  await replyOn(page).toBe(words);
  await page.reload();
  await replyOn(page).toBe(words);
  await web.it.restart();
  await marks(page).waitFor();
  await replyOn(page).toBe(words);
  web.it.api.next("And on.");
  await button(page, "Go on").click();
  await replyOn(page).toBe(`${words}|And on.`);
});

test("sends made with the server away are shown as pending, survive a reload, and land once, in order", async () => {
  const { page, chat } = await web.openChat(phone, { model: other });
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  const second = await page.context().newPage();
  await second.goto(page.url());
  await box(second).waitFor();
  await web.it.stop();
  await send(page, "first");
  await send(page, "second");
  await countOf(log(page).getByText("Pending.")).toBe(2);
  await page.reload();
  await send(page, "third");
  await countOf(log(page).getByText("Pending.")).toBe(3);

  await web.it.start();
  for (const tab of [page, second]) {
    await replyOn(tab).toBe("You said: first|You said: second|You said: third");
    await countOf(log(tab).getByText("Pending.")).toBe(0);
  }
  expect(await promptsOf(chat)).toEqual(["third", "second", "first"]);
});

test("behind a proxy whose server is away, the app still opens and keeps a send", async () => {
  const { page, chat } = await web.openChat(phone, { model: other });
  await page.waitForFunction(() => navigator.serviceWorker.controller);
  await web.it.stop();
  const proxy = createServer((_, response) => response.writeHead(502, { connection: "close" }).end("Bad gateway"));
  const comeBack = async () => {
    if (!proxy.listening) return;
    proxy.close().closeAllConnections();
    await web.it.start();
  };
  onTestFinished(comeBack);
  await once(proxy.listen(new URL(web.it.url).port, "127.0.0.1"), "listening");
  await page.reload();
  await send(page, "through the proxy");
  await log(page).getByText("Pending.").waitFor();
  await comeBack();
  await replyOn(page).toBe("You said: through the proxy");
  expect(await promptsOf(chat)).toEqual(["through the proxy"]);
});

test("a send whose answer is lost is posted again, and lands once", async () => {
  const { page, chat } = await web.openChat(desktop, { model: other });
  const isPost = (response) => response.request().method() === "POST" && response.url().endsWith("/turns");
  await page.context().route("**/turns", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  const repeated = page.waitForResponse(isPost);
  await send(page, "only once");
  await repeated;
  await countOf(log(page).getByText("You: only once")).toBe(1);
  expect(await promptsOf(chat)).toEqual(["only once"]);
});

test("a send that the server refuses says why, and can be tried again", async () => {
  const { page, chat } = await web.openChat(desktop, { model: other });
  await page.context().setOffline(true);
  await send(page, "too late");
  await web.it.delete(`/api/chats/${chat.id}`);
  await page.context().setOffline(false);
  await textOf(page.getByRole("alert")).toContain("trash");
  await button(page, "Restore").click();
  await box(page).waitFor();
  await button(page, "Try again").click();
  await replyOn(page).toBe("You said: too late");
});

test("eight tabs all stay live, and the last can still send", async () => {
  const { page } = await web.openChat(phone, { model: other });
  const tabs = [page];
  while (tabs.length < 8) {
    tabs.push(await page.context().newPage());
    await tabs.at(-1).goto(page.url());
  }
  await say(tabs.at(-1), "to all");
  for (const tab of tabs) await replyOn(tab).toBe("You said: to all");
});

test("with the on-screen keyboard up, the end of the chat and the composer are both in view", async () => {
  const { page } = await web.openChat(phone, { model: other });
  web.it.api.next(`${words} `.repeat(5));
  await say(page, "talk");
  await page.setViewportSize({ width: 390, height: 420 });
  await box(page).fill("a line\n".repeat(20));
  for (const part of [marks(page), button(page, "Send"), button(page, /^Model:/)]) {
    await expect
      .poll(() =>
        part.evaluate((element) => {
          const { x, y, width, height } = element.getBoundingClientRect();
          return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }),
      )
      .toBe(true);
  }
});
