import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { startInstallation } from "../harness/installation.ts";

/** With no GPU, a spinner keeps a core busy. */
const defaults = { locale: "en-US", reducedMotion: "reduce" };

/** Even a headless Chromium renders its toolbar as web pages, and starts processes in case they are needed. */
const costlyFeatures = [
  "InitialWebUI",
  "WebUIOmniboxPopup",
  "WebUIOmniboxAimPopup",
  "SpareRendererForSitePerProcess",
  // This list replaces Playwright's, which holds these.
  "AvoidUnnecessaryBeforeUnloadCheckSync",
  "DestroyProfileOnBrowserClose",
  "MediaRouter",
  "OptimizationHints",
  "PaintHolding",
];

const frugalFlags = [
  // These save two processes.
  "--in-process-gpu",
  "--enable-features=NetworkServiceInProcess2",
  // Little of a page's code runs often enough to repay optimising it, and the next load of the app needs it all again.
  "--js-flags=--max-opt=1 --no-flush-bytecode --single-threaded --min-semi-space-size=16",
];

export const desktop = { viewport: { width: 1280, height: 800 } };
export const phone = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

/** An installation that serves the built app, and a Chromium to show it. */
export async function startWeb() {
  const it = await startInstallation();
  const browser = await startChromium();
  return {
    it,
    newContext: (device) => browser.newContext({ ...device, baseURL: it.url }),
    close: () => browser.close().then(it.close),
  };
}

/**
 * A Chromium that can reach only loopback. With `shell` that is the headless shell, where it is installed. It costs
 * less, but can neither install an app nor show a notification.
 */
export async function startChromium({ shell = false } = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "throughline-web-"));
  const env = { PATH: process.env.PATH, HOME: scratch };
  const args = [
    "--disable-background-networking",
    "--disable-gpu",
    `--disable-features=${[...costlyFeatures, ...(shell ? ["BackgroundResourceFetch"] : [])]}`,
    "--no-proxy-server",
    // Otherwise every navigation starts a process.
    "--renderer-process-limit=1",
    "--disable-site-isolation-trials",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ...(shell ? frugalFlags : []),
  ];
  const launch = () => chromium.launch({ executablePath: findChromium(shell), args, env });
  // Chromium now and then crashes as it starts.
  const browser = await launch().catch(launch).catch(launch);
  return {
    isRunning: () => browser.isConnected(),
    async newContext(options) {
      const context = await browser.newContext({ ...defaults, ...options });
      context.setDefaultTimeout(20_000);
      return context;
    },
    async close() {
      await browser.close();
      rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function findChromium(shell) {
  const names = [...(shell ? ["chromium-headless-shell"] : []), "chromium", "chromium-browser", "google-chrome"];
  const candidates = names.flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)));
  const found = [process.env.CHROMIUM ?? "", ...candidates].find(existsSync);
  if (!found) throw new Error("The web app's tests need Chromium. Install it, or set CHROMIUM to its program.");
  return found;
}
