import { expect, test } from "vitest";
import { git, read, repository } from "../projects/repositories.ts";
import { second, twoModels } from "../projects/two-models.ts";
import { box, button, countOf, flawsOf, log, say, sharedWeb, sidebar, textOf, tool } from "./app.ts";

const prices = { input: 3, output: 15, cacheRead: 0.3, cacheWrite: 3.75 };
const web = sharedWeb({ config: (url) => ({ ...twoModels(url), models: { [second]: { prices } } }) });

test("two models are compared side by side, and the chat goes on from the one that is kept", async () => {
  const t = web.it;
  const path = repository(t);
  const chat = await t.chat(await t.project({ path, permissions: "ask" }), { title: "Greeting" });
  t.api.use(({ model, prompt, toolResults }) => {
    if (toolResults.length > 0) return `Written by ${model}.`;
    if (prompt === "Add a greeting") return tool("Write", { file_path: "hello.txt", content: `Hello from ${model}\n` });
  });
  const page = await web.open(`/chats/${chat.id}`);
  await box(page).fill("Add a greeting");
  await button(page, "Compare models").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("checkbox", { name: /second/ }).check();
  await textOf(dialog.getByRole("status")).toContain("Starting costs about $");
  await button(dialog, "Compare").click();

  const [left, right] = [/scripted/, /second/].map((name) => page.getByRole("region", { name }));
  await button(left, "Allow").click();
  await textOf(left).toMatch(/Written by scripted.*1 file.*Hello from scripted/s);
  await page.reload();
  await page.setViewportSize({ width: 390, height: 800 });
  await page
    .getByRole("navigation", { name: "Models" })
    .getByRole("button", { name: /second/ })
    .click();
  await button(right, "Allow").click();
  await textOf(right).toMatch(/Done · .*s · \$0\.\d+.*Written by second.*1 file.*Hello from second/s);
  expect(await flawsOf(page)).toEqual([]);

  await button(right, "Keep this one").click();
  await textOf(log(page)).toContain("Written by second.");
  await say(page, "Thanks");
  expect(t.lastRequest.model).toBe("second");
  const kept = await t.get(`/api/chats/${page.url().split("/").at(-1)}`);
  expect(read(kept.worktree, "hello.txt")).toBe("Hello from second\n");
  expect(git(t, path, "status", "--porcelain")).toBe("");
  await t.post(`/api/chats/${kept.id}/merge`, {});
  expect(read(path, "hello.txt")).toBe("Hello from second\n");
  await page.getByRole("link", { name: "See the comparison" }).waitFor();
  await countOf((await sidebar(page)).getByRole("link", { name: /Greeting/ })).toBe(1);
});
