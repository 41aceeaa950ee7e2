import { randomUUID } from "node:crypto";
import { gzipSync } from "node:zlib";
import type { BrowserContext, Page } from "playwright-core";
import { other } from "../test/harness/installation.ts";
import { desktop, startWeb } from "../test/web/chromium.ts";
import { median, printTable } from "./figures.ts";
import { countRenders, type Renders } from "./renders.ts";

type Web = Awaited<ReturnType<typeof startWeb>>;

const SIZES = [100, 10_000];
const ROUNDS = 9;
const TURN_CALLS = 300;
const STREAMED_WORDS = 300;
const LAST_REPLY = "The last reply.";

export async function benchWeb(): Promise<void> {
  const web = await startWeb();
  try {
    const chats: string[] = [];
    for (const size of SIZES) chats.push(await importChat(web, size));
    const [short = "", long = ""] = chats;
    const ofCalls = await importChat(web, 10_000, TURN_CALLS);

    const script = await firstLoadBytes(web, short);
    const [shortMs = 0, longMs = 0, callsMs = 0] = await inTurns(web, [...chats, ofCalls], timeToLastReply);
    const [shortScroll = 0, longScroll = 0] = await inTurns(web, chats, timeToScroll);
    const [shortFind = 0, longFind = 0] = await inTurns(web, chats, timeToFind);
    const renders = await rendersWhileStreaming(web, long);
    printTable(
      "The web app",
      ["figure", "measured", "target"],
      [
        ["Script loaded to show a chat, gzipped", `${(script / 1000).toFixed(1)} KB`, "under 200 KB"],
        ["Opening 100 messages", `${Math.round(shortMs)} ms`, ""],
        ["Opening 10,000 messages", beside(longMs, shortMs), "under 2 times"],
        [`Opening 10,000 messages in turns of ${TURN_CALLS} calls`, beside(callsMs, shortMs), "under 2 times"],
        ["Scrolling to the page before, in 10,000 messages", beside(longScroll, shortScroll), "under 2 times"],
        ["Finding the first of 10,000 messages", beside(longFind, shortFind), ""],
        ["Components rendered in the streaming message", `${renders.inside} in ${renders.commits} commits`, ""],
        ["Components rendered anywhere else meanwhile", renders.outside, "0"],
      ],
    );
  } finally {
    await web.close();
  }
}

function beside(ms: number, shortMs: number): string {
  return `${Math.round(ms)} ms, ${(ms / shortMs).toFixed(2)} times the ${Math.round(shortMs)} ms of 100`;
}

/** Taking 5,000 turns would take an hour, so they are written as a transcript and imported. */
async function importChat({ it }: Web, messages: number, turnCalls = 0): Promise<string> {
  const session = { sessionId: randomUUID(), cwd: it.folder(), timestamp: new Date().toISOString() };
  const ids = Array.from({ length: messages }, () => randomUUID());
  const lines = ids.map((uuid, index) => {
    const role = index % 2 === 0 ? "user" : "assistant";
    const reply = `Step **${index}** is done.\n\n- It changed \`file-${index}.ts\`.\n- The tests pass.\n\n`;
    const text = role === "user" ? `Please do step ${index}.` : reply + (index === messages - 1 ? LAST_REPLY : "");
    const place = (messages - 1 - index) % (2 * turnCalls + 2);
    const isWork = place > 0 && place <= 2 * turnCalls && index > 0;
    const call = { type: "tool_use", id: `t${index}`, name: "Bash", input: { command: `npm test -- ${index}` } };
    const result = { type: "tool_result", tool_use_id: `t${index - 1}`, content: "It passes.\n".repeat(20) };
    const work = role === "user" ? [result] : [{ type: "text", text: "Now the next step." }, call];
    const message = { role, model: "claude-sonnet-4-5", content: isWork ? work : [{ type: "text", text }] };
    return JSON.stringify({ ...session, type: role, uuid, parentUuid: ids[index - 1] ?? null, message });
  });
  const { id } = await it.post("/api/imports", { path: it.folder({ "chat.jsonl": `${lines.join("\n")}\n` }) });
  return (await it.get(`/api/imports/${id}?wait=600`)).chats[0].id;
}

async function signedIn(web: Web): Promise<BrowserContext> {
  const context = await web.newContext(desktop);
  await context.request.get(`/?token=${web.it.token}`);
  return context;
}

/** Every script that a browser with empty caches fetches, until the network is quiet. */
async function firstLoadBytes(web: Web, chatId: string): Promise<number> {
  const context = await signedIn(web);
  const scripts = new Set<string>();
  context.on("request", (request) => request.url().endsWith(".js") && scripts.add(request.url()));
  const page = await context.newPage();
  await page.goto(`/chats/${chatId}`, { waitUntil: "networkidle" });
  await page.getByText(LAST_REPLY).waitFor();
  let bytes = 0;
  for (const url of scripts) bytes += gzipSync(await (await context.request.get(url)).body()).length;
  await context.close();
  return bytes;
}

/** The median for each chat. They take turns, so that a busy moment falls on all alike. */
async function inTurns(
  web: Web,
  chatIds: string[],
  time: (page: Page, chatId: string) => Promise<number>,
): Promise<number[]> {
  const context = await signedIn(web);
  const page = await context.newPage();
  const samples = chatIds.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, id] of chatIds.entries()) samples[index]?.push(await time(page, id));
  }
  await context.close();
  return samples.map(median);
}

/** From the start of the navigation to the first frame that holds the newest reply, by the page's own clock. */
async function timeToLastReply(page: Page, chatId: string): Promise<number> {
  await page.goto(`/chats/${chatId}`, { waitUntil: "commit" });
  const shownAt = await page.waitForFunction(
    (text) => document.querySelector("[role=log]")?.textContent?.includes(text) && performance.now(),
    LAST_REPLY,
  );
  return Number(await shownAt.jsonValue());
}

/** From a scroll to the top to the first frame with earlier messages. */
async function timeToScroll(page: Page, chatId: string): Promise<number> {
  await timeToLastReply(page, chatId);
  const [start, turns] = await page.getByRole("log").evaluate((log) => {
    log.scrollTo(0, 0);
    return [performance.now(), log.querySelectorAll("article").length] as const;
  });
  const shownAt = await page.waitForFunction(
    (before) => document.querySelectorAll("[role=log] article").length > before && performance.now(),
    turns,
  );
  return Number(await shownAt.jsonValue()) - start;
}

/** From the typed text to its mark on screen, with the pause in which Find waits for more keys. */
async function timeToFind(page: Page, chatId: string): Promise<number> {
  await timeToLastReply(page, chatId);
  await page.getByRole("button", { name: "Find in the chat" }).click();
  await page.getByRole("searchbox").fill("do step 0.");
  const start = performance.now();
  await page.waitForFunction(() => document.querySelector("[role=log] [aria-current]"));
  return performance.now() - start;
}

async function rendersWhileStreaming(web: Web, chatId: string): Promise<Renders> {
  const context = await signedIn(web);
  const page = await context.newPage();
  const read = await countRenders(page, "[role=log] [aria-busy]");
  await page.goto(`/chats/${chatId}`);
  await page.getByText(LAST_REPLY).waitFor();

  const text = Array.from(
    { length: STREAMED_WORDS },
    (_, index) => `word${index}${index % 30 === 29 ? "\n\n" : " "}`,
  ).join("");
  // A history that is too long for the model is first summarised, and those requests get the default reply.
  web.it.api.use(({ prompt }: { prompt: string }) =>
    prompt === "Stream." ? { text, chunkDelayMs: 30, stall: "after" } : undefined,
  );
  await web.it.send({ id: chatId }, "Stream.", { model: other });
  // The turn's start renders the sidebar and the composer too, so counting begins a little into the reply.
  await page.getByText("word50").waitFor({ timeout: 120_000 });
  await read();
  await page.getByText(`word${STREAMED_WORDS - 1}`).waitFor();
  const renders = await read();
  await context.close();
  return renders;
}
