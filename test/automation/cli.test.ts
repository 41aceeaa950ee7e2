import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { install, other } from "../harness/index.ts";
import { startReceiver } from "./receiver.ts";

test("triggers, the curator and notifications work from a terminal, with no server", async () => {
  const t = await install();
  const { path } = await t.project({ model: other });
  await t.stop();
  const say = async (...args) => {
    const { code, stdout, stderr } = await t.cli(args, { cwd: path });
    expect(code, stderr).toBe(0);
    return stdout;
  };

  const schedule = ["--cron", "30 9 * * MON", "--time-zone", "Asia/Tokyo"];
  expect(await say("triggers", "add", "Weekly", "Sum it up", ...schedule)).toMatch(
    /Fires +at 09:30, only on Monday \(Asia\/Tokyo\)\n.*\nNext runs +([\d-]+ 09:30:00,? ?){5}/,
  );
  expect(await say("triggers", "run", "Weekly")).toContain("You said: Sum it up");
  expect(await say("triggers", "runs", "Weekly")).toMatch(/manual +done/);
  const changes = ["--webhook", "--budget", "0.5", "--permissions", "plan", "--no-model"];
  const changed = await say("triggers", "set", "Weekly", ...changes);
  expect(changed).toMatch(/whsec_.*\$0\.50 a run/s);
  expect(changed).toMatch(/Permissions +plan/);
  expect(await say("triggers", "set", "Weekly", "--no-permissions")).toMatch(/Permissions +the project's.*a run/s);
  expect(await t.cli(["triggers", "set", "Weekly", "--cron", "often"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("five fields"),
  });

  t.api.next("<overview>Summed up.</overview>");
  expect(await say("curator", "run")).toContain("Last run:");
  expect(readFileSync(join(path, "OVERVIEW.md"), "utf8")).toContain("Summed up.");

  const receiver = await startReceiver();
  await say("notifications", "add", `${receiver.url}/alerts`, "--format", "ntfy", "--name", "Phone");
  await say("notifications", "test", "Phone");
  expect(receiver.json()).toMatchObject([{ topic: "alerts" }]);
  expect(await say("notifications", "set", "Phone", "--name", "Pager", "--kinds", "budget")).toMatch(/Pager.* budget /);
  expect(await say("notifications", "set", "Pager", "--all-kinds")).toMatch(/Pager.* all /);
});
