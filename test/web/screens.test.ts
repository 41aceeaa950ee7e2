import { beforeAll, expect, onTestFinished, test } from "vitest";
import { button, flawsOf, sharedWeb, visit } from "./app.ts";
import { desktop, phone } from "./chromium.ts";
import { stageShowcase } from "./showcase.ts";

const longNames = ["gpt-5.1-codex-mini", "meta-llama/Llama-4-Maverick-17B-128E-Instruct-FP8-preview"];
const web = sharedWeb({ config: { models: Object.fromEntries(longNames.map((name) => [`other/${name}`, {}])) } });
let staged = null;
beforeAll(async () => {
  staged = await stageShowcase(web.it);
});

// Colours do not depend on the width, so two passes cover both themes and both widths.
test.each([
  ["desktop", "dark", desktop],
  ["phone", "light", phone],
])(
  "no screen has a serious axe finding or scrolls sideways (%s, %s)",
  { timeout: 180_000 },
  async (_, colorScheme, device) => {
    const { billing, main, waiting, failed } = staged;
    const page = await web.open("/", device);
    await page.emulateMedia({ colorScheme });
    onTestFinished(() => page.emulateMedia({ colorScheme: "light" }));
    await page.getByRole("heading", { name: "Home" }).waitFor();
    const screens = {
      "/": "Always allow",
      "/usage": "By reason",
      "/settings": "Default model",
      "/archive": "Old landing page",
      [`/projects/${billing.id}/settings`]: "Wait for limits",
      [`/chats/${waiting.id}`]: "Always allow",
      [`/chats/${failed.id}`]: "Bad request.",
      [`/chats/${main.id}/context`]: "Model switch",
      [`/chats/${main.id}`]: "Callers need no change",
    };
    for (const [path, lastToLoad] of Object.entries(screens)) {
      await visit(page, path);
      await page.getByText(lastToLoad).first().waitFor();
      expect(await flawsOf(page), path).toEqual([]);
    }

    const overlays = [
      /^Model:/,
      /^Continuity:/,
      ...(device === phone ? ["Open the sidebar"] : [/^Go to/, "Keyboard shortcuts"]),
    ];
    for (const opener of overlays) {
      await button(page, opener).last().click();
      await page.getByRole("dialog").waitFor();
      expect(await flawsOf(page), String(opener)).toEqual([]);
      await page.keyboard.press("Escape");
    }
  },
);

test("faint text is a flaw, although the tests' pages are not drawn", async () => {
  const page = await web.open("/nowhere", phone);
  await page
    .getByRole("link", { name: "Go to the home page" })
    .evaluate(({ style }) => style.setProperty("color", "#ddd"));
  expect(await flawsOf(page)).toEqual([expect.stringMatching(/^color-contrast: .*Go to the home page/)]);
  // The next test's way leads over this same page.
  await visit(page, "/");
});

/** A link within a sentence keeps the height of its line, and a checkbox is hit through its label. */
function smallTargets() {
  const controls = "a[href], button, select, textarea, input:not([type=radio]), [role^=menuitem], [role=option]";
  const isInSentence = (element) =>
    getComputedStyle(element).display === "inline" && element.closest("p, .prose") !== null;
  return [...document.querySelectorAll(controls)]
    .filter((element) => element.checkVisibility() && !isInSentence(element))
    .map((element) => (element.type === "checkbox" && element.closest("label")) || element)
    .map((element) => ({ element, box: element.getBoundingClientRect() }))
    .filter(({ box }) => Math.min(box.width, box.height) < 43.9)
    .map(({ element, box }) => `${box.width}×${box.height} ${element.outerHTML.slice(0, 200)}`);
}

test("on a phone, every page has targets of 44 px and a way back", async () => {
  const { billing, main, waiting, failed } = staged;
  const trigger = await web.it.post(`/api/projects/${billing.id}/triggers`, {
    name: "Nightly",
    prompt: "Look",
    webhook: true,
  });
  await web.it.delete(`/api/chats/${(await web.it.chat(billing)).id}`);
  const [project, chat] = [`/projects/${billing.id}`, `/chats/${main.id}`];
  const screens = {
    "/": ["Always allow", null],
    "/usage": ["By reason", "/"],
    "/settings": ["Default model", "/"],
    "/tokens": ["MCP and tokens", "/settings"],
    "/archive": ["Old landing page", "/"],
    "/trash": ["Restore", "/"],
    "/import": ["usual folders", "/"],
    "/search?q=retry": ["Prompt", "/"],
    "/automation": ["Nightly", "/"],
    "/automation/curator": ["Cost so far", "/"],
    "/automation/notifications": ["Notifications", "/"],
    "/automation/triggers/new": ["New trigger", "/automation"],
    [`/automation/triggers/${trigger.id}`]: ["Nightly", "/automation"],
    "/projects/new": ["Use this folder", "/"],
    [project]: ["Round VAT", "/"],
    [`${project}/files?file=src/retry.ts`]: ["Download", "/"],
    [`${project}/settings`]: ["Wait for limits", "/"],
    [`/chats/${waiting.id}`]: ["Always allow", "/"],
    [`/chats/${failed.id}`]: ["Bad request.", "/"],
    [`${chat}/review`]: ["retry.ts", chat],
    [`${chat}/review?of=uncommitted`]: [/to commit|not in a git|^Commit /, chat],
    [`${chat}/files`]: ["check.sh", chat],
    ...Object.fromEntries(
      ["/nowhere", "/automation/nowhere", `${project}/nowhere`].map((path) => [path, ["no page at this address", "/"]]),
    ),
    [`${chat}/nowhere`]: ["no page at this address", chat],
    [chat]: ["Callers need no change", "/"],
  };
  const page = await web.open("/", phone);
  for (const [path, [lastToLoad, above]] of Object.entries(screens)) {
    await visit(page, path);
    await page.getByRole("main").getByText(lastToLoad).filter({ visible: true }).first().waitFor();
    expect.soft(await page.evaluate(smallTargets), path).toEqual([]);
    const back = page.getByRole("main").getByRole("link", { name: /^Back/ });
    expect
      .soft(await back.evaluateAll((links) => links.map(({ pathname }) => pathname)), path)
      .toEqual(above ? [above] : []);
  }
  for (const opener of [/^Model:/, /^Permissions:/, /^Continuity:/, "Chat actions", "Open the sidebar"]) {
    await button(page, opener).last().click();
    await page.locator("[role=dialog], [role=menu]").waitFor();
    expect.soft(await page.evaluate(smallTargets), String(opener)).toEqual([]);
    await page.keyboard.press("Escape");
  }
});

test("the model's name is shown whole, however long it is", async () => {
  const { page, chat } = await web.openChat(phone, { permissions: "acceptEdits" });
  for (const name of longNames) {
    await web.it.patch(`/api/chats/${chat.id}`, { model: `other/${name}`, thinking: "medium" });
    const label = button(page, `Model: ${name}`).getByText(name);
    expect(await label.evaluate((element) => element.scrollWidth - element.clientWidth), name).toBe(0);
  }
});

test("with many projects, adding one and importing stay in view, and namesakes are told apart", async () => {
  for (let count = 0; count < 20; count++)
    await web.it.project({ name: "app", path: web.it.folder({}, `client-${count}/app`) });
  const page = await web.open("/", phone);
  await button(page, "Open the sidebar").click();
  await page.getByRole("link", { name: "app (client-19)" }).waitFor();
  for (const name of ["Add a project", "Import chats"]) {
    const { y, height } = await page.getByRole("link", { name }).boundingBox();
    expect(y + height, name).toBeLessThan(phone.viewport.height);
  }
});

test("a chat in the trash has room for its title", async () => {
  const title = "Draft the release notes";
  await web.it.delete(`/api/chats/${(await web.it.chat(staged.billing, { title })).id}`);
  const shown = (await web.open("/trash", phone)).getByText(title);
  expect(await shown.evaluate(({ scrollWidth, clientWidth }) => scrollWidth - clientWidth)).toBe(0);
});
