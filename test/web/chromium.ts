import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";
import { startInstallation } from "../harness/installation.ts";

const repository = fileURLToPath(new URL("../..", import.meta.url));

/** With no GPU, a spinner keeps a core busy. */
const defaults = { locale: "en-US", reducedMotion: "reduce" };

export const desktop = { viewport: { width: 1280, height: 800 } };
export const phone = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };

/** An installation that serves a fresh production build of the app, and a Chromium that can reach only loopback. */
export async function startWeb(options = {}) {
  const scratch = mkdtempSync(join(tmpdir(), "throughline-web-"));
  const webFolder = join(scratch, "web");
  const env = { PATH: process.env.PATH, HOME: scratch };
  const build = ["node_modules/vite/bin/vite.js", "build", "web", "--outDir", webFolder];
  await promisify(execFile)(process.execPath, build, { cwd: repository, env });
  const it = await startInstallation({ ...options, webFolder });
  const args = [
    "--disable-background-networking",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
  ];
  const browser = await chromium.launch({ executablePath: findChromium(), args, env });
  return {
    it,
    async newContext(device) {
      const context = await browser.newContext({ ...defaults, ...device, baseURL: it.url });
      context.setDefaultTimeout(20_000);
      return context;
    },
    async close() {
      await browser.close();
      await it.close();
      rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

function findChromium() {
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) => names.map((name) => join(folder, name)));
  const found = [process.env.CHROMIUM ?? "", ...candidates].find(existsSync);
  if (!found) throw new Error("The web app's tests need Chromium. Install it, or set CHROMIUM to its program.");
  return found;
}
