import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { image } from "../history/transcripts.ts";
import { countOf, sharedWeb, textOf } from "./app.ts";

const web = sharedWeb();

test("a Markdown file shows the project's images and links to its files, and to nothing outside", async () => {
  const guide = `![png](../art/a%20b.png) ![svg](/art/logo.svg) ![up](../../outside.png) ![linked](../art/out.png)
![remote](${web.it.url}/icon-192.png)

[notes](notes.md#the-end) [art](../art) [beyond](../../x.md)`;
  const path = web.it.folder({
    "docs/guide.md": guide,
    "docs/notes.md": `${"Padding.\n\n".repeat(80)}## The end`,
    "art/logo.svg": '<svg xmlns="http://www.w3.org/2000/svg" width="5" height="5"/>',
  });
  const png = Buffer.from((await image(8, 8)).source.data, "base64");
  for (const name of ["art/a b.png", "../outside.png"]) writeFileSync(join(path, name), png);
  symlinkSync(join(path, "../outside.png"), join(path, "art/out.png"));
  const { id } = await web.it.project({ path });
  const page = await web.open("/");
  await page.goto(`/projects/${id}/files?file=docs/guide.md`);
  const preview = page.getByRole("region", { name: "Preview" });
  await textOf(preview).toMatch(/up.*linked.*remote/s);
  const drawn = (images) => images.map(({ alt, naturalWidth }) => `${alt} ${naturalWidth}`);
  await expect.poll(() => preview.locator("img").evaluateAll(drawn)).toEqual(["png 8", "svg 5"]);
  await countOf(preview.getByRole("link", { name: /^(up|beyond)$/ })).toBe(0);

  await preview.getByRole("link", { name: "notes" }).click();
  const end = page.getByRole("heading", { name: "The end" });
  await expect.poll(async () => (await end.boundingBox()).y).toBeLessThan(page.viewportSize().height);
  await page.goBack();
  await preview.getByRole("link", { name: "art" }).click();
  await textOf(page.getByRole("list", { name: "Files" })).toContain("logo.svg");
});
