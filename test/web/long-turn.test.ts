import { expect, test } from "vitest";
import { claudeSession, importChat } from "../history/transcripts.ts";
import { button, countOf, flawsOf, log, sharedWeb, textOf } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

const web = sharedWeb();
const LINE = "Read 100 files, ran 100 commands, edited 10 files";

/** Many short turns, and then one of 300 calls with thinking and a remark before each. */
function longSession() {
  const session = claudeSession();
  for (let turn = 1; turn <= 170; turn++)
    session.exchange(`Question ${turn}.`, turn === 2 ? "A **Quince** jam." : "Yes.");
  session.user("Mend everything.");
  for (let at = 0; at < 300; at++) {
    const [name, input] = [
      ["Read", { file_path: `/no/such/shop/src/read-${at}.ts` }],
      ["Bash", { command: at === 151 ? "echo quince jam" : `npm test -- ${at}` }],
      ["Edit", { file_path: `/no/such/shop/src/edit-${at % 10}.ts`, old_string: "a\nb", new_string: "a\nc\nd" }],
    ][at % 3];
    session.assistant([
      { type: "thinking", thinking: `Thought ${at}.` },
      { type: "text", text: `Now step ${at}.` },
      { type: "tool_use", id: `t${at}`, name, input },
    ]);
    const is_error = at % 24 === 1;
    const content = is_error ? "Exit code 1\nNo." : at === 4 ? `${"line\n".repeat(90)}quince jam output` : "ok";
    session.user([{ type: "tool_result", tool_use_id: `t${at}`, content, is_error }]);
  }
  session.assistant("All is mended.");
  return session;
}

let imported = null;
const longChat = () => (imported ??= importChat(web.it, longSession()));

/** Gives the text from the current match on, if the user can see it. */
function currentMatch() {
  const [range] = CSS.highlights.get("current") ?? [];
  if (!range) return null;
  const { x, y, height } = range.getClientRects()[0];
  const seen = document.elementFromPoint(x + 2, y + height / 2);
  return seen?.contains(range.startContainer) && seen.closest("p, div").textContent;
}

test("a turn of 300 calls fits on two screens, with whole counts, its failures and its files", async () => {
  const page = await web.open(`/chats/${(await longChat()).id}`, phone);
  const turn = log(page).getByRole("article").last();
  await button(turn, `${LINE} · 300 remarks 13 failed`).waitFor();
  await textOf(turn).toMatch(/All is mended\.\s*10 files changed\+200 −100src\/edit-2\.ts \+20 −10/);
  await countOf(button(turn, /exit 1$/)).toBe(10);
  expect((await turn.boundingBox()).height).toBeLessThan(2 * phone.viewport.height);
  await button(turn, "Show 3 earlier failures").click();
  await countOf(button(turn, /exit 1$/)).toBe(13);

  await button(page, "Find in the chat").click();
  await page.keyboard.type("thought 7.");
  await expect.poll(() => page.evaluate(currentMatch)).toBe("Thought 7.");
  await button(turn, /^Read 100 files/).click();
  expect(await flawsOf(page)).toEqual([]);
});

test("Find and the outline reach what is folded or not loaded", async () => {
  const page = await web.load(`/chats/${(await longChat()).id}`, desktop);
  await log(page).getByText(LINE).waitFor();
  // These keys come before the code of the bar.
  await page.keyboard.press("Control+f");
  await page.keyboard.type("quince jam");
  const count = page.getByRole("search").getByRole("status");
  for (const [tally, text] of [
    ["3 of 3", "$echo quince jam"],
    ["2 of 3", "quince jam output"],
    ["1 of 3", "A Quince jam."],
  ]) {
    await textOf(count).toBe(tally);
    await expect.poll(() => page.evaluate(currentMatch)).toBe(text);
    if (tally !== "1 of 3") await page.keyboard.press("Shift+Enter");
  }
  await textOf(log(page)).not.toContain("All is mended.");
  await page.keyboard.press("Escape");
  await button(page, "Jump to the end").click();
  await log(page).getByText("All is mended.").waitFor();

  await button(page, "Outline").click();
  await countOf(page.getByRole("option")).toBe(171);
  await page.keyboard.type("1");
  await page.keyboard.press("Enter");
  await textOf(log(page).locator("[aria-current]")).toContain("Question 1.");
  // Scrolling on from there meets the newest messages, with none left out or shown twice.
  const scrollOn = (box) => {
    box.scrollBy(0, 1e6);
    return box.textContent;
  };
  await expect.poll(() => log(page).evaluate(scrollOn)).toContain("All is mended.");
  await countOf(log(page).getByRole("article")).toBe(171);
});

test("the CLI folds a run too, and Find gives no key away", async () => {
  const { it } = web;
  const session = claudeSession().exchange(`My token is ${it.token}`, "Let me see.");
  for (const id of ["a", "b"]) {
    session.call(id, { command: `test ${id}` });
    session.user([{ type: "tool_result", tool_use_id: id, content: "No.", is_error: id === "b" }]);
  }
  const { id } = await importChat(it, session);
  expect((await it.cli(["show", id])).stdout).toContain(
    "Let me see.\n  Ran 2 commands · 1 failed\n  → Bash test b\n  ✗ No.",
  );
  const found = async (q) => (await it.get(`/api/chats/${id}/find?${new URLSearchParams({ q })}`)).items.length;
  expect([await found("token is"), await found(`is ${it.token.slice(0, 3)}`), await found("(")]).toEqual([1, 0, 0]);
});
