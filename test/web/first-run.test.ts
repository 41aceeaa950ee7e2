import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { box, button, devices, flawsOf, log, marks, say, send, sharedWeb, sidebar, textOf, visit } from "./app.ts";
import { desktop, phone } from "./chromium.ts";

describe("a new installation", () => {
  const web = sharedWeb({ serviceWorker: true });

  test("without the cookie there is only a form, which takes the token", async () => {
    const page = await web.newPage(phone);
    await page.goto("/settings");
    await page.getByLabel("Token").fill("a guess");
    await button(page, "Sign in").click();
    await textOf(page.getByRole("alert")).toContain("The token is missing or wrong.");
    expect(await flawsOf(page)).toEqual([]);

    await page.getByLabel("Token").fill(`${web.it.url}/?token=${web.it.token}`);
    await button(page, "Sign in").click();
    await button(page, "Sign out").click();
    await page.getByLabel("Token").waitFor();
  });

  test("a link signs in once, also in a tab that shows the form, and does no harm when opened again", async () => {
    const { url } = await web.it.post("/api/pairings");
    const page = await web.newPage(phone);
    await page.goto("/");
    await page.getByLabel("Token").waitFor();
    await page.goto(url);
    await page.getByText("This browser is paired").waitFor();
    await page.goto("/settings");
    await page.goto(url);
    await page.getByLabel("Folder path").waitFor();
    expect(page.url()).toBe(`${web.it.url}/`);

    await page.context().clearCookies();
    await page.goto("about:blank");
    await page.goto(url);
    await textOf(page.getByRole("alert")).toMatch(/has expired.*throughline devices pair/);
  });

  test("the welcome says which providers are ready, and refuses a folder that is not there", async () => {
    const page = await web.open("/", desktop);
    await textOf(page.getByRole("region", { name: "Providers" })).toMatch(/claude.*Ready/);
    await page.getByRole("list", { name: "Folders" }).getByRole("listitem").first().waitFor();
    expect(await page.getByLabel("Folder path").inputValue()).toBe("");
    expect(await button(page, "Use this folder").isDisabled()).toBe(true);
    await page.getByLabel("Folder path").fill(`${web.it.root}/nowhere`);
    await button(page, "Use this folder").click();
    await textOf(page.getByRole("alert")).toContain("nowhere");
    expect(await flawsOf(page)).toEqual([]);
  });

  test.each(devices)("a folder is picked, and the first reply comes (%s)", async (name, device) => {
    const path = web.it.folder({}, `home/code/${name} app`);
    const page = await web.open("/", device);
    // Only the first of these tests meets the welcome.
    if ((await web.it.get("/api/projects")).items.length > 0)
      await (await sidebar(page)).getByText("Add a project").click();
    await button(page, "code").click();
    await button(page, `${name} app`).click();
    await button(page, "Use this folder").click();
    await textOf(log(page)).toContain(path);
    await say(page, "hello");
    await textOf(log(page)).toContain("You said: hello");
    await textOf(marks(page)).toContain("New session");
  });
});

describe("with no key", () => {
  const web = sharedWeb({ env: { ANTHROPIC_API_KEY: undefined } });

  test("the welcome says what to do on its first screen, and shows the end of a long path", async () => {
    const path = web.it.folder({}, "home/a folder whose name alone is wider than a phone");
    const page = await web.open("/", phone);
    await textOf(page.getByRole("note")).toContain("ANTHROPIC_API_KEY");
    expect((await page.getByRole("note").boundingBox()).y).toBeLessThan(phone.viewport.height / 2);
    await button(page, basename(path)).click();
    const hiddenAtEnd = (field) => field.scrollWidth - field.clientWidth - field.scrollLeft;
    await expect.poll(() => page.getByLabel("Folder path").inputValue()).toBe(`${path}/`);
    await expect.poll(() => page.getByLabel("Folder path").evaluate(hiddenAtEnd)).toBeLessThan(2);
  });

  test("settings and the chat both say what to do", async () => {
    const { page } = await web.openChat(desktop);
    await textOf(page.getByRole("note")).toContain("ANTHROPIC_API_KEY");
    await send(page, "anyone there?");
    await textOf(page.getByRole("alert")).toContain("ANTHROPIC_API_KEY");
    await button(page, "Edit").click();
    await expect.poll(() => box(page).inputValue()).toBe("anyone there?");
    await visit(page, "/settings");
    await textOf(page.getByRole("region", { name: "Providers" })).toMatch(/claude Not set up.*ANTHROPIC_API_KEY/);
  });
});
