import { expect, onTestFinished } from "vitest";

/**
 * Opening a chat starts its agent, which most tests never use. One that does sets `startsOnOpening` in the page's
 * session storage. This runs in the page, because a route would turn the browser's cache off.
 */
function startNoAgentOnOpening() {
  const { fetch } = window;
  window.fetch = async (...args) =>
    String(args[0]).endsWith("/prepare?tentative=true") && !sessionStorage.startsOnOpening
      ? new Response(null, { status: 204 })
      : fetch(...args);
}

/** With no GPU, drawing is dear. A transparent page is laid out and takes clicks all the same. */
function drawNothing() {
  const sheet = new CSSStyleSheet();
  sheet.replaceSync("html:not([data-drawn]) { opacity: 0 }");
  document.adoptedStyleSheets.push(sheet);
}

/** Takes the app off the test's page, and removes what the test left. The device's key stays, as its cookie does. */
async function putAppAway() {
  history.pushState(null, "", "/between-tests");
  // A hidden app is not laid out while a test sets its scene, or uses another device.
  document.documentElement.hidden = true;
  // A page may save its input as it goes.
  await new Promise((resolve) => setTimeout(resolve));
  for (const button of document.querySelectorAll("[aria-live] [aria-label=Dismiss]")) button.click();
  for (const name of Object.keys(localStorage)) if (name !== "device key") localStorage.removeItem(name);
  sessionStorage.clear();
}

/** Shows a path, and gives true, if the app is as a load would leave it: signed in, connected and in the system's theme. */
function resumeApp(path) {
  const isConnected = document.querySelector("main > [role=status]")?.textContent === "";
  if (!isConnected || document.documentElement.dataset.theme !== "system") return false;
  document.documentElement.hidden = false;
  history.pushState(null, "", path);
  return true;
}

/**
 * One tab for each device. A new tab costs a process, and a load of the app costs as much as the rest of most tests, so
 * a test takes over both from the one before.
 */
export function keptTabs(browser, contextOptions) {
  const tabs = new Map();
  const taken = new Set();

  async function tabOf(device) {
    if (!tabs.has(device)) {
      const context = await browser.newContext({ ...device, ...contextOptions });
      for (const script of [startNoAgentOnOpening, drawNothing]) await context.addInitScript(script);
      tabs.set(device, await context.newPage());
    }
    return tabs.get(device);
  }

  /** The test fails if a page throws, or if the security policy had to step in. */
  async function take(device, { keepsApp }) {
    const tab = await tabOf(device);
    const context = tab.context();
    if (taken.has(tab)) return context.newPage();
    taken.add(tab);
    const faults = [];
    const onError = (error) => faults.push(error.error().message);
    const onLine = (line) => /Content Security Policy|'script-src'/.test(line.text()) && faults.push(line.text());
    context.on("weberror", onError).on("console", onLine);
    onTestFinished(async ({ task }) => {
      taken.delete(tab);
      await Promise.all(context.pages().map((page) => page === tab || page.close()));
      await tab.unrouteAll({ behavior: "ignoreErrors" });
      // A tab that has left the app's address has no storage to clear.
      await tab.evaluate(putAppAway).catch(() => {});
      if (!keepsApp || task.result.state === "fail") await tab.goto("about:blank");
      await Promise.all([context.setOffline(false), tab.setViewportSize(device.viewport)]);
      context.off("weberror", onError).off("console", onLine);
      expect(faults).toEqual([]);
    });
    return tab;
  }

  return {
    /** Gives a tab at `path`. It goes there by `url` if it has no app to resume, or if `path` is null. */
    async open(device, path, url) {
      const tab = await take(device, { keepsApp: true });
      const isResumed = path !== null && tab.url() !== "about:blank" && (await tab.evaluate(resumeApp, path));
      if (!isResumed) await tab.goto(url);
      return tab;
    },
    async blank(device) {
      const tab = await take(device, { keepsApp: false });
      if (tab.url() !== "about:blank") await tab.goto("about:blank");
      return tab;
    },
    /** Makes each device one that has never met the server. Only the browser's cache stays. */
    async reset() {
      for (const tab of tabs.values()) {
        await tab.goto("about:blank");
        const devTools = await tab.context().newCDPSession(tab);
        const origin = contextOptions.baseURL;
        await devTools.send("Storage.clearDataForOrigin", { origin, storageTypes: "local_storage" });
        await Promise.all([devTools.detach(), tab.context().clearCookies(), tab.context().clearPermissions()]);
      }
    },
    close: () => Promise.all([...tabs.values()].map((tab) => tab.context().close())),
  };
}
