import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { setUpHome, setupWords, userFiles, wordsIn } from "../claude/full-setup.ts";
import { signIn, withoutKey } from "../harness/claude-login.ts";
import { button, log, say, sharedWeb, textOf } from "./app.ts";

const web = sharedWeb({ env: withoutKey, server: "none" });

test("with a login and a set-up, but no key and no config.json, the welcome leads to a reply from their own agent", async () => {
  const t = web.it;
  const path = t.folder({}, "home/shop");
  setUpHome(t, path);
  signIn(t);
  const before = userFiles(t);
  rmSync(join(t.dataFolder, "config.json"));
  await t.start("child");

  const page = await web.open("/");
  await textOf(page.getByRole("region", { name: "Providers" })).toMatch(/claude.*Ready/);
  await button(page, "shop").click();
  await button(page, "Use this folder").click();
  await textOf(log(page)).toContain(path);
  await say(page, "hello");
  await textOf(log(page)).toContain("You said: hello");
  expect([t.lastRequest.apiKey, wordsIn(t.lastRequest)]).toEqual(["dummy-login-token", setupWords]);
  expect(userFiles(t)).toEqual(before);
});
