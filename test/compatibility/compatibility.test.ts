import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentFormat } from "../../src/store/migrate.ts";
import { claude, install, other } from "../harness/index.ts";
import { surfacesOf } from "./surface.ts";

const data = join(import.meta.dirname, "data");
const remedy = "Run `npm run record-compatibility`";

test("no route, field, flag or exported type has gone, and each new one is recorded", async () => {
  for (const { recorded, present } of await surfacesOf(await install())) {
    const lackedBy = (lines, others) => others.filter((line) => !lines.has(line));
    expect(lackedBy(new Set(present), recorded), "Programs rely on these").toEqual([]);
    expect(lackedBy(new Set(recorded), present), remedy).toEqual([]);
  }
});

test("the current format has a recorded data folder", () => {
  expect(readdirSync(data), remedy).toContain(`format-${currentFormat}`);
});

test.each(readdirSync(data))("data in %s opens whole, and its chats go on", async (format) => {
  const t = await install({ database: "sqlite", server: "none" });
  copyFileSync(join(data, format, "throughline.db"), join(t.dataFolder, "throughline.db"));
  await t.start();
  const answers = JSON.parse(readFileSync(join(data, format, "answers.json"), "utf8"));
  for (const [path, answer] of Object.entries(answers))
    expect({ [path]: await t.get(path) }).toMatchObject({ [path]: answer });
  expect(await t.post("/api/verifications")).toMatchObject({ ok: true });

  for (const chat of answers["/api/chats"].items) {
    await t.patch(`/api/projects/${chat.projectId}`, { path: t.home });
    const said = answers[`/api/chats/${chat.id}/messages?limit=200`].items.findLast(({ role }) => role === "user");
    for (const model of [other, claude]) {
      expect(await t.say(chat, "Go on", { model })).toMatchObject({ status: "done" });
      expect(t.lastRequest.text).toContain(said.blocks.at(-1).text);
    }
  }
  expect(t.refusals()).toEqual([]);
});
