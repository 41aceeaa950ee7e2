import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { bash } from "../harness/index.ts";
import { desktop, phone, startWeb } from "./chromium.ts";

export const devices = [
  ["desktop", desktop],
  ["phone", phone],
];

/**
 * Opening a chat starts its agent, which most tests never use. A device with `startsOnOpening` keeps that. This runs in
 * the page, because a route would turn the browser's cache off.
 */
function startNoAgentOnOpening() {
  const { fetch } = window;
  window.fetch = async (...args) =>
    String(args[0]).endsWith("/prepare?tentative=true") ? new Response(null, { status: 204 }) : fetch(...args);
}

/** The device's key stays, as its cookie does. */
function forgetInput() {
  for (const name of Object.keys(localStorage)) if (name !== "device key") localStorage.removeItem(name);
  sessionStorage.clear();
}

/** One server and one browser for the tests of a file. */
export function sharedWeb(options) {
  let web = null;
  beforeAll(async () => {
    web = await startWeb({ shell: true, ...options });
  });
  afterAll(() => web?.close());

  // A new tab costs a window and a process, and compiles the app again, so each device keeps one.
  const tabs = new Map();

  async function newTab({ startsOnOpening, ...device }) {
    const context = await web.newContext(device);
    if (!startsOnOpening) await context.addInitScript(startNoAgentOnOpening);
    return context.newPage();
  }

  /** A blank tab. The test fails if a page throws, or if the security policy had to step in. */
  async function newPage(device) {
    if (!tabs.has(device)) tabs.set(device, await newTab(device));
    const tab = tabs.get(device);
    const context = tab.context();
    const faults = [];
    const onError = (error) => faults.push(error.error().message);
    const onLine = (line) => /Content Security Policy|'script-src'/.test(line.text()) && faults.push(line.text());
    context.on("weberror", onError).on("console", onLine);
    onTestFinished(async () => {
      // The next test shares the tab, and must not find this one's unsaved input.
      await tab.evaluate(forgetInput).catch(() => {});
      await Promise.all(context.pages().map((page) => (page === tab ? page.goto("about:blank") : page.close())));
      await Promise.all([context.setOffline(false), tab.setViewportSize(device.viewport)]);
      context.off("weberror", onError).off("console", onLine);
      expect(faults).toEqual([]);
    });
    return tab.url() === "about:blank" ? tab : context.newPage();
  }

  async function open(path, device = desktop) {
    const page = await newPage(device);
    await page.goto(`${path}?token=${web.it.token}`);
    return page;
  }

  return {
    get it() {
      return web.it;
    },
    newPage,
    open,
    /** A new chat, in a new project that holds `files`, on screen. */
    async openChat(device, { files, ...settings } = {}) {
      const project = await web.it.project({ ...settings, path: web.it.folder(files) });
      const chat = await web.it.chat(project);
      const page = await open(`/chats/${chat.id}`, device);
      await button(page, /^Model:/).waitFor();
      return { page, chat, project };
    },
  };
}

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
  // Compiling axe costs as much as running it, so a page gets it once.
  const axeSource = (await page.evaluate(() => "axe" in window)) ? ";" : undefined;
  const { violations } = await new AxeBuilder({ page, axeSource })
    .setLegacyMode()
    // The rule `region` is among the slowest, and what it finds is never serious.
    .options({ resultTypes: ["violations"], rules: { region: { enabled: false } } })
    .analyze();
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
