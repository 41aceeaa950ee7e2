import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, test } from "vitest";
import { bash, startInstallation } from "../harness/index.ts";
import { desktop, phone, startChromium } from "./chromium.ts";
import { keptTabs } from "./tabs.ts";

export const devices = [
  ["desktop", desktop],
  ["phone", phone],
];

/** The system hands out only higher ports, so nothing takes this one while no server holds it. */
async function lastingPort(port = 20_000 + (process.pid % 10_000)) {
  const probe = createServer().listen(port, "127.0.0.1");
  const isFree = await once(probe, "listening").catch(() => false);
  if (!isFree) return lastingPort(port + 1);
  await once(probe.close(), "close");
  return port;
}

/** The files of one worker share a browser. Their servers share an address, so that it compiles the app only once. */
// biome-ignore lint/correctness/noEmptyPattern: Vitest reads the fixtures that are needed from this pattern.
const inWorker = test.extend("shared", { scope: "worker" }, async ({}, { onCleanup }) => {
  const port = await lastingPort();
  const shared = { port, baseURL: `http://127.0.0.1:${port}`, browser: null, tabs: null };
  onCleanup(() => shared.browser?.close());
  return shared;
});

/** A browser that has crashed would otherwise fail every later file of its worker. */
async function ensureBrowser(shared) {
  if (shared.browser?.isRunning()) return;
  await shared.browser?.close();
  shared.browser = await startChromium({ shell: true });
  shared.tabs = keptTabs(shared.browser, { baseURL: shared.baseURL, serviceWorkers: "block" });
}

/**
 * One installation for the tests of a file. With `serviceWorker` they get new devices, on which the app installs its
 * service worker. With `fullBrowser` those are in a Chromium that is not the headless shell.
 */
export function sharedWeb({ fullBrowser = false, serviceWorker = fullBrowser, ...options } = {}) {
  let it = null;
  let tabs = null;
  inWorker.beforeAll(async ({ shared }) => {
    [it] = await Promise.all([startInstallation({ ...options, port: shared.port }), ensureBrowser(shared)]);
    const ownBrowser = fullBrowser ? await startChromium() : null;
    tabs = serviceWorker ? keptTabs(ownBrowser ?? shared.browser, { baseURL: shared.baseURL }) : shared.tabs;
    return async () => {
      await (serviceWorker ? tabs.close() : tabs.reset()).finally(it.close);
      await ownBrowser?.close();
    };
  });

  const withToken = (path) => `${path}${path.includes("?") ? "&" : "?"}token=${it.token}`;
  const open = (path, device = desktop) => tabs.open(device, path, withToken(path));
  const load = (path, device = desktop) => tabs.open(device, null, withToken(path));

  async function showNewChat(show, device, { files, ...settings } = {}) {
    const project = await it.project({ ...settings, path: it.folder(files) });
    const chat = await it.chat(project);
    const page = await show(`/chats/${chat.id}`, device);
    await button(page, /^Model:/).waitFor();
    return { page, chat, project };
  }

  return {
    get it() {
      return it;
    },
    /** Shows a path, in the app that an earlier test left running if there is one. */
    open,
    /** Loads the app anew, for a test of what it fetches only once, or of code that has yet to arrive. */
    load,
    /** These show a new chat, in a new project that holds `files`. */
    openChat: (device, settings) => showNewChat(open, device, settings),
    loadChat: (device, settings) => showNewChat(load, device, settings),
    /** A blank tab, whose page no other test gets. Its routes end with the test, but its init scripts must be disposed of. */
    newPage: (device) => tabs.blank(device),
  };
}

/** Goes to a path as a link in the app does, with no load. */
export const visit = (page, path) => page.evaluate((to) => history.pushState(null, "", to), path);

export const box = (page) => page.getByRole("textbox", { name: "Message", exact: true });
export const log = (page) => page.getByRole("log");
export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const marks = (page) => log(page).getByRole("button", { name: /^Continuity:/ });
export const tool = (name, input) => ({ toolCalls: [{ name, input }] });

/** Polls what a part of the page says. */
export const textOf = (locator) => expect.poll(() => locator.textContent());
export const countOf = (locator) => expect.poll(() => locator.count());

export async function send(page, text) {
  await box(page).fill(text);
  await button(page, "Send").click();
}

/** Sends, and waits until the page shows the end of that turn. */
export async function say(page, text) {
  await send(page, text);
  await log(page)
    .getByRole("article")
    .last()
    .filter({ hasText: `You: ${text}` })
    .locator("footer")
    .waitFor();
}

/** On a phone the sidebar is a drawer, which this opens. */
export async function sidebar(page) {
  const nav = page.getByRole("navigation", { name: "Sidebar" });
  if (page.viewportSize().width < 768 && !(await nav.isVisible())) await button(page, "Open the sidebar").click();
  return nav;
}

/** A command that runs until the test lets it end. */
export function gate(project, more = {}) {
  return {
    reply: bash("until [ -f open ]; do sleep 0.05; done", { description: "Wait at the gate", ...more }),
    open: () => writeFileSync(join(project.path, "open"), ""),
  };
}

/** What axe calls serious or critical, and whatever sticks out at the side. */
export async function flawsOf(page) {
  // Axe passes over the colours of a transparent page.
  const toggleDrawing = () => page.evaluate(() => document.documentElement.toggleAttribute("data-drawn"));
  await toggleDrawing();
  // Compiling axe costs as much as running it, so a page gets it once.
  const axeSource = (await page.evaluate(() => "axe" in window)) ? ";" : undefined;
  const { violations } = await new AxeBuilder({ page, axeSource })
    .setLegacyMode()
    // The rule `region` is among the slowest, and what it finds is never serious.
    .options({ resultTypes: ["violations"], rules: { region: { enabled: false } } })
    .analyze();
  await toggleDrawing();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  const tooWide = await page.evaluate(() =>
    [...document.querySelectorAll("html, body, main, main > div, [role=log], [role=dialog]")]
      .filter((element) => element.scrollWidth > element.clientWidth)
      .map((element) => `too wide: ${element.cloneNode().outerHTML}`),
  );
  return [
    ...serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`)),
    ...tooWide,
  ];
}
