import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { other } from "../harness/index.ts";
import { claudeSession, fixtures, importChat, importPath, save } from "../history/transcripts.ts";
import { box, button, countOf, flawsOf, log, say, send, sharedWeb, sidebar, textOf, visit } from "./app.ts";
import { phone } from "./chromium.ts";

const web = sharedWeb();
const matches = (page) => page.getByRole("list", { name: "Matches" }).getByRole("link");
const spotlight = (page) => log(page).locator("[aria-current]");
const isInView = (locator) =>
  expect.poll(() =>
    locator.evaluate((element) => {
      const [own, frame] = [element, element.closest("[role=log]")].map((each) => each.getBoundingClientRect());
      return own.top >= frame.top && own.top < frame.bottom;
    }),
  );

async function preview(page, path) {
  await page.getByLabel("File or folder").fill(path);
  await button(page, "Preview").click();
  return page.getByRole("region", { name: "Preview" });
}

test("an import is previewed, run, accounted for and undone", async () => {
  const folder = web.it.folder({ "notes.md": "notes" });
  save(folder, "kept.jsonl", `${claudeSession({ cwd: "/gone/away" }).exchange("Kept one", "ok").text()}{"torn`);
  save(folder, "other.jsonl", claudeSession().exchange("Erased one", "ok"));
  const page = await web.open("/import", phone);
  await page.getByText("keep no chats in their usual folders").waitFor();
  await countOf(page.getByRole("note")).toBe(0);
  await textOf(await preview(page, folder)).toContain("Found 2 transcripts from 2 folders.");
  await button(page, "Import").click();

  const card = page.getByRole("article").first();
  await textOf(card).toMatch(/Imported 2 chats from 3 files.*kept\.jsonl:3.*Other files/s);
  await card.getByRole("button", { name: "New chats" }).click();
  expect(await flawsOf(page)).toEqual([]);
  await card.getByRole("link", { name: "Kept one" }).click();
  await textOf(page.getByRole("note")).toContain("The folder /gone/away was not found.");
  await web.it.say({ id: page.url().split("/").at(-1) }, "go on", { model: other });

  await page.goBack();
  await button(card, "Undo").click();
  await button(page, "Erase the chats").click();
  await textOf(card).toContain("Erased 1 chat. Kept 1 chat:Kept oneIt was continued since.");
  await countOf((await sidebar(page)).getByRole("link", { name: "Erased one" })).toBe(0);
});

test("a search is filtered, and leads to a subagent's message far up a long chat", async () => {
  const session = claudeSession({ cwd: "/long" });
  session.user("dig");
  session.call("t", { prompt: "deeper" }, { name: "Task" });
  const found = "<b>truffle</b> of the forest";
  session.records.push(...claudeSession({ isSidechain: true }).exchange("deeper", found).records);
  session.result("t", "ok");
  for (let turn = 0; turn < 150; turn++) session.exchange(`question ${turn}`, "answer");
  const { projectId } = await importChat(web.it, session);
  await importChat(web.it, claudeSession().exchange("hello", "truffle elsewhere, forest"));

  const page = await web.open("/", phone);
  await (await sidebar(page)).getByRole("link", { name: "Search" }).click();
  await page.getByRole("searchbox").fill("truffle forest");
  await countOf(matches(page)).toBe(2);
  await page.getByLabel("Project", { exact: true }).selectOption(projectId);
  await countOf(matches(page)).toBe(1);
  expect(await matches(page).locator("mark").allTextContents()).toEqual(["truffle", "forest"]);
  await textOf(matches(page)).toContain(found);
  expect(await flawsOf(page)).toEqual([]);

  await matches(page).click();
  await textOf(spotlight(page)).toContain("truffle");
  await countOf(button(page, "Load earlier messages")).toBe(0);
  await isInView(spotlight(page)).toBe(true);
  await page.goBack();
  await page.getByLabel("From").fill("2026-04-01");
  await page.getByRole("heading", { name: "Nothing matches" }).waitFor();
});

test("a file's page lists the chats that changed it", async () => {
  const cwd = web.it.folder({ "till.ts": "" });
  const session = claudeSession({ cwd });
  session.user("Mend the till");
  session.call("t", { command: "echo > till.ts" });
  session.result("t", "ok");
  const { projectId } = await importChat(web.it, session);
  const page = await web.open(`/projects/${projectId}/files?file=till.ts`);
  await button(page, "Changed by").click();
  await textOf(matches(page)).toContain("Mend the till");
});

test("a chat with a draft outlives an undo from another client, and one whose draft was cleared does not", async () => {
  const folder = web.it.folder();
  for (const word of ["typed", "cleared"]) save(folder, word, claudeSession().exchange(word, "ok"));
  const { id, chats } = await importPath(web.it, folder);
  const [cleared, typed] = chats;
  const page = await web.open(`/chats/${typed.id}`, phone);
  const type = (text) => Promise.all([page.waitForResponse(/api\/drafts/), box(page).fill(text)]);
  await type("half a thought");
  await visit(page, `/chats/${cleared.id}`);
  await type("never mind");
  await type("");
  const { kept } = await web.it.delete(`/api/imports/${id}`);
  expect(kept).toMatchObject([{ id: typed.id, reason: "It was given a draft since." }]);
});

test("an imported folder's hook is shown, and runs only once the folder is trusted", async () => {
  const hooks = { SessionStart: [{ hooks: [{ type: "command", command: "touch ran" }] }] };
  const cwd = web.it.folder({
    ".claude/settings.json": JSON.stringify({ hooks, permissions: { allow: ["Bash(npm test *)", "Edit"] } }),
  });
  const chat = await importChat(web.it, claudeSession({ cwd }).exchange("hello", "hi"));
  const page = await web.open(`/chats/${chat.id}`, phone);
  await send(page, "go on");
  const card = page.getByRole("group", { name: "Trust this folder?" });
  await textOf(card).toContain("Hook, in .claude/settings.jsonSessionStart: touch ran");
  expect(await flawsOf(page)).toEqual([]);
  await button(card, "Go on without").click();
  await log(page).getByText("You said: go on").waitFor();
  expect(existsSync(join(cwd, "ran"))).toBe(false);

  await button(page, "Review").click();
  await button(page.getByRole("dialog"), "Trust the folder").click();
  await countOf(button(page, "Review")).toBe(0);
  await say(page, "now with the hook");
  expect(existsSync(join(cwd, "ran"))).toBe(true);
});

test("a match on a branch that was left is shown after a switch to it", async () => {
  const session = claudeSession().exchange("first try", "a quince");
  session.user("second try", { parentUuid: null });
  await importChat(web.it, session);
  const page = await web.open("/search");
  await page.getByRole("searchbox").fill("quince");
  await matches(page).click();
  await button(page, "Switch to it").click();
  await textOf(spotlight(page)).toContain("a quince");
});

test("a running import shows its progress, and is cancelled", async () => {
  const session = claudeSession();
  for (let turn = 0; turn < 30_000; turn++) session.exchange("question", "answer");
  const page = await web.open("/import");
  await preview(page, save(web.it.folder(), "long.jsonl", session));
  await button(page, "Import").click();
  await page.getByRole("progressbar").waitFor();
  await button(page, "Cancel").click();
  await textOf(page.getByRole("article").first()).toContain("was cancelled after 0 chats");
});

test("the exported page opens from the disk, and asks for nothing", async () => {
  const folder = web.it.folder();
  const chat = await importChat(web.it, readFileSync(`${fixtures}/claude-code.jsonl`));
  const page = await web.open(`/chats/${chat.id}`);
  await button(page, "Chat actions").click();
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("menuitem", { name: "Export as HTML" }).click(),
  ]);
  expect(download.suggestedFilename()).toBe("round-the-croissant-prices.html");
  await download.saveAs(`${folder}/chat.html`);

  const offline = await page.context().newPage();
  const requests = [];
  offline.on("request", (request) => requests.push(request.url()));
  await offline.goto(`file://${folder}/chat.html`);
  await textOf(offline.locator("strong")).toBe("cents");
  expect(requests).toEqual([`file://${folder}/chat.html`]);
  expect(await flawsOf(offline)).toEqual([]);
});

test("a search lands on its words, deep in a long prompt, reply, tool call or folded output", async () => {
  const filler = `Not ripe.\n\n${"Only a line of padding.\n\n".repeat(100)}`;
  const around = (word) => `${filler}The ripe ${word}word pear.\n\n${filler}`;
  const session = claudeSession();
  session.user(around("prompt"));
  session.assistant([
    { type: "text", text: around("reply") },
    { type: "tool_use", id: "t", name: "Write", input: { file_path: "/a.txt", content: around("call") } },
  ]);
  session.result("t", "ok");
  session.call("u");
  session.result("u", around("output"));
  await importChat(web.it, session.exchange("thanks", filler));
  const page = await web.open("/search", phone);
  const wordInView = () => {
    const [range] = CSS.highlights.get("sought") ?? [];
    if (!range) return null;
    const { x, y, width, height } = range.getBoundingClientRect();
    const isSeen = document.elementFromPoint(x + width / 2, y + height / 2)?.contains(range.startContainer);
    return isSeen && range.startContainer.textContent.slice(range.startOffset).split(".")[0];
  };
  for (const word of ["prompt", "reply", "call", "output"]) {
    await page.getByRole("searchbox").fill(`ripe ${word}word`);
    await matches(page)
      .filter({ hasText: `${word}word` })
      .click();
    await expect.poll(() => page.evaluate(wordInView)).toBe(`ripe ${word}word pear`);
    await page.goBack();
  }
});
