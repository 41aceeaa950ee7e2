import { copyFileSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { currentFormat } from "../../src/store/migrate.ts";
import { claude, install, other } from "../harness/index.ts";
import { documented } from "./documented.ts";
import { readReleased, readSurface } from "./surface.ts";

const data = join(import.meta.dirname, "data");

test("no route, field, flag or exported name that a release's manual showed has gone", async () => {
  for (const [part, lines] of Object.entries(await readSurface(await install()))) {
    const present = new Set(lines);
    expect(
      readReleased(part).filter((line) => !present.has(line)),
      "Programs rely on these",
    ).toEqual([]);
  }
});

test("a release records only what its manual shows", () => {
  const http = ["Turn.usage.input: number", "POST /api/projects body.path: string"];
  const shown = {
    cli: ["send", "send --model", "send --thinking off", "send argument 1"],
    types: [
      "Turn",
      "Turn.usage",
      "NewProject",
      "NewProject.path",
      "Access",
      "Throughline",
      "Throughline.chats",
      "Throughline.chats.create",
    ],
  };
  const unshown = {
    cli: ["debug", "send --hidden", "send --thinking secret"],
    types: ["Turn.epoch", "Access.chats", "Throughline.chats.seize", "Worker"],
  };
  const linesOf = (...sets) => {
    const of = (part) => sets.flatMap((set) => set[part].map((line) => `throughline ${line}`));
    return { http, cli: of("cli"), types: of("types") };
  };
  const pages = {
    "docs/reference/cli.md": "`throughline send --model --thinking`, and no debug",
    "docs/library.md": "`Turn`, `NewProject`, `Access`, `Throughline`, `off`\n```js\nchats.create()\n```",
  };
  expect(documented(linesOf(shown, unshown), pages)).toEqual(linesOf(shown));
});

test("the current format has a recorded data folder", () => {
  expect(readdirSync(data), "Run `npm run record-compatibility`").toContain(`format-${currentFormat}`);
});

test.each(readdirSync(data))("data in %s opens whole, and its chats go on", async (format) => {
  const t = await install({ database: "sqlite", server: "none" });
  copyFileSync(join(data, format, "throughline.db"), join(t.dataFolder, "throughline.db"));
  await t.start();
  const answers = JSON.parse(readFileSync(join(data, format, "answers.json"), "utf8"));
  for (const [path, answer] of Object.entries(answers))
    expect({ [path]: await t.get(path) }).toMatchObject({ [path]: answer });
  const { items: hits } = await t.get("/api/search?q=pea");
  expect(hits.map(({ snippet }) => snippet)).toContain("There are pears.");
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
