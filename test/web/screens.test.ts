import { beforeAll, expect, test } from "vitest";
import { button, flawsOf, sharedWeb } from "./app.ts";
import { desktop, phone } from "./chromium.ts";
import { stageShowcase } from "./showcase.ts";

const web = sharedWeb();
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
    const page = await web.open("/", { ...device, colorScheme });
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
      await page.evaluate((to) => history.pushState(null, "", to), path);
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
