import { expect, test } from "vitest";
import { other, timesSent } from "../harness/index.ts";
import { read, run } from "../projects/repositories.ts";
import { button, countOf, flawsOf, sharedWeb, textOf } from "./app.ts";

const web = sharedWeb({ config: { defaultModel: other } });

test("comments keep their lines and their focus while the agent works, and are sent as one prompt", async () => {
  const t = web.it;
  const project = await t.project({ path: t.folder({ "b.txt": "old\n" }) });
  const chat = await t.chat(project);
  await run(t, chat, "echo new > b.txt; seq 101 180 > a.txt");
  const page = await web.open(`/chats/${chat.id}/review`);
  const line = (number) => page.getByRole("group", { name: "Lines of a.txt" }).locator(`[data-line="new:${number}"]`);
  const comment = page.getByRole("textbox", { name: "Comment" });
  await line(40).dragTo(line(42));
  await page.keyboard.type("Half");
  const { y } = await comment.boundingBox();

  await run(t, chat, "seq 91 180 > a.txt");
  await page.getByText("On lines 50-52").waitFor();
  await page.keyboard.type(" typed");
  expect([await comment.inputValue(), (await comment.boundingBox()).y]).toEqual(["Half typed", y]);
  await button(page, "Viewed a.txt").click();
  await page.getByRole("group", { name: "Lines of b.txt" }).press("Enter");
  await page.keyboard.type("Keep this");
  await button(page, "Revert b.txt").click();
  await page.getByText("Was on removed line 1 of b.txt").waitFor();
  await page.reload();
  await textOf(page.getByRole("region", { name: "Panel" })).toContain("1 of 1 viewed");
  expect([read(project.path, "b.txt"), await flawsOf(page)]).toEqual(["old\n", []]);
  await button(page, "Undo the revert").click();
  await page.getByText("On removed line 1").waitFor();

  t.api.next("Noted.");
  await button(page, "Send 2 comments").click();
  await page.getByRole("log").getByText("Noted.").waitFor();
  expect(timesSent(t.lastRequest, "lines 50-52:\n```diff\n+140\n+141\n+142\n```\nHalf typed")).toBe(1);
  await countOf(comment).toBe(0);
  await run(t, chat, "echo 181 >> a.txt");
  await expect.poll(() => button(page, "Viewed a.txt").getAttribute("aria-pressed")).toBe("false");

  await run(t, chat, "sed -i s/^150$/changed/ a.txt");
  await page.goto(
    `/chats/${chat.id}/review?turn=${(await t.get(`/api/chats/${chat.id}/checkpoints`)).items.at(-1).turnId}`,
  );
  await button(page, "Show lines above").click();
  await textOf(page.getByRole("group", { name: "Lines of a.txt" })).toMatch(/^ Show lines above37127.*56146@@/);
});
