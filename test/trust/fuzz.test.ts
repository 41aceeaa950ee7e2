import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { parseMcpServers } from "../../src/chat/mcp-servers.ts";
import { Problem } from "../../src/chat/problem.ts";
import { readVariables } from "../../src/cli/service/variables-file.ts";
import { readConfig } from "../../src/setup/config-file.ts";
import { install, other } from "../harness/index.ts";
import { arbitraryOf, awkwardText } from "./schema-arbitrary.ts";

/** CI draws few. FUZZ_SEED and FUZZ_RUNS draw others, and more. */
const draws = { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: Number(process.env.FUZZ_RUNS ?? 15) };
const timeout = 10_000 * draws.numRuns;
const fixtures = join(import.meta.dirname, "../history/fixtures");

/** One of everything that a route can name, by the word that comes before its id. */
async function furnish(t, keptImport = undefined) {
  const project = await t.project({ path: t.folder({ "a.txt": "Text" }), model: other });
  const chat = await t.chat(project);
  const turn = await t.say(chat, "Hello");
  const trigger = await t.post(`/api/projects/${project.id}/triggers`, {
    name: "Daily",
    cron: "0 3 * * *",
    prompt: "Go",
  });
  const [entry] = await t.messages(chat);
  const { hash } = await t.post("/api/files", new TextEncoder().encode("Attached"));
  const ids = {
    project: project.id,
    chat: chat.id,
    turn: turn.id,
    trigger: trigger.id,
    entry: entry.id,
    import: keptImport ?? (await t.post("/api/imports", { path: fixtures })).id,
  };
  return {
    ...ids,
    hash,
    model: other,
    path: [project.path, "a.txt", "."],
    cron: "* * 1 1 *",
    url: `${t.api.url}/hook`,
  };
}

/** Nothing may lead beyond the installation's own folders and servers. */
const staysHome = (t) => (input) =>
  !/"(paths?|url|endpoint)":\[?"(?!http:\/\/127|a\.txt)([~/]|[^"]*[:@])/.test(
    JSON.stringify(input).replaceAll(t.root, "."),
  );

test("no request drawn from a route's schema gets a 500, hangs or is logged as a fault", { timeout }, async () => {
  const t = await install({ config: { defaultModel: other }, env: { ANTHROPIC_API_KEY: undefined } });
  const { paths, components } = await t.get("/api/openapi.json");
  const faults = [];
  let things = await furnish(t);
  const known = (name) => {
    const key = Object.keys(things).find((each) => name.toLowerCase().includes(each));
    return key && fc.constantFrom(...[things[key]].flat());
  };
  const context = { schemas: components.schemas, known };
  const statuses = new Set();

  for (const [template, methods] of Object.entries(paths)) {
    for (const [method, { parameters = [], requestBody }] of Object.entries(methods)) {
      const inPlace = (place) => parameters.filter((each) => each.in === place && each.name !== "wait");
      const objectOf = (place) => ({
        type: "object",
        properties: Object.fromEntries(inPlace(place).map(({ name, schema }) => [name, schema])),
        required: inPlace(place).flatMap(({ name, required }) => (required ? name : [])),
      });
      const schema = requestBody?.content["application/json"]?.schema;
      const ids = inPlace("path").map(({ name }) =>
        arbitraryOf({}, context, name === "id" ? template.split("/")[2] : name),
      );
      const body = schema ? arbitraryOf(schema, context) : requestBody ? fc.uint8Array() : fc.constant(undefined);
      const inputs = fc.record({ ids: fc.tuple(...ids), query: arbitraryOf(objectOf("query"), context), body });
      // Draws repeat where a route takes little. A third try of one request would show no more than the second.
      const tries = new Map();
      let hasSucceeded = false;
      for (const { ids, query, body } of fc.sample(inputs.filter(staysHome(t)), draws)) {
        const key = fc.stringify([ids, query, body]);
        if (tries.set(key, (tries.get(key) ?? 0) + 1).get(key) > 2) continue;
        // A provider is called as soon as it is saved, and by default at an address that is not ours.
        if (template.startsWith("/api/providers") && Object(body) === body) body.baseUrl = t.api.url;
        const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value)).toWellFormed();
        const path = template.replace(
          /\{\w+\}/g,
          () => encodeURIComponent(textOf(ids.shift())).replaceAll(".", "_") || "_",
        );
        const search = new URLSearchParams(Object.entries(Object(query)).map(([key, value]) => [key, textOf(value)]));
        const response = await fetch(`${t.url}${path}?${search}`, {
          method: method.toUpperCase(),
          headers: { authorization: `Bearer ${t.token}` },
          body: body instanceof Uint8Array ? body : JSON.stringify(body),
        });
        await (template.endsWith("/events") ? response.body?.cancel() : response.arrayBuffer());
        statuses.add(response.status);
        hasSucceeded ||= response.ok;
        if (response.status >= 500)
          faults.push(`${response.status} ${method} ${path}?${search} ${JSON.stringify(body)}`.slice(0, 300));
      }
      // A refused request has spoilt nothing.
      if (method === "get" || !hasSucceeded) continue;
      // An import costs more than all the rest, and only its own routes can spoil it.
      things = await furnish(t, template.startsWith("/api/imports") ? undefined : things.import);
    }
  }
  expect(faults).toEqual([]);
  expect(t.logs.filter(({ err }) => err)).toEqual([]);
  expect([...statuses]).toEqual(expect.arrayContaining([200, 201, 204, 400, 404, 409]));
  expect(await t.post("/api/verifications")).toMatchObject({ ok: true });
});

/** A file with some of its bytes, or some of its JSON values, replaced. */
function mangled(original) {
  const values = [...original.matchAll(/(?<=": ?)("(?:[^"\\]|\\.)*"|[\w.]+)/g)];
  const anyJson = fc.oneof(awkwardText, fc.jsonValue({ maxDepth: 2 })).map((value) => JSON.stringify(value));
  const ofValue = fc
    .tuple(fc.nat(values.length - 1), anyJson)
    .map(([at, text]) => [values[at].index, values[at][0].length, text]);
  const ofBytes = fc.tuple(fc.nat(original.length), fc.nat(40), awkwardText);
  const edits = fc.array(fc.oneof({ arbitrary: ofValue, weight: 4 }, ofBytes), { minLength: 1, maxLength: 6 });
  const apply = (text, [at, length, put]) => text.slice(0, at) + put + text.slice(at + length);
  return edits.map((all) => all.sort(([a], [b]) => b - a).reduce(apply, original));
}

test("a mangled transcript or export is imported or skipped, and its chat can be shown and continued", {
  timeout,
}, async () => {
  const t = await install();
  const chat = await t.chat(undefined, { model: other });
  await t.say(chat, "Hello");
  const originals = ["claude-code.jsonl", "codex.jsonl"].map((name) => readFileSync(join(fixtures, name), "utf8"));
  originals.push(JSON.stringify(await t.get(`/api/chats/${chat.id}/export?format=json`)));
  const path = join(t.folder(), "file");
  let continued = 0;
  for (const content of originals.flatMap((original) => fc.sample(mangled(original), draws))) {
    writeFileSync(path, content);
    const { id } = await t.post("/api/imports", { path });
    const { status, chats, skipped } = await t.get(`/api/imports/${id}?wait=50`);
    expect([status, chats.length + skipped.length], content).toEqual(["done", 1]);
    for (const each of chats) {
      for (const route of ["messages", "export?format=html", "export?format=json"])
        await t.get(`/api/chats/${each.id}/${route}`);
      await t.patch(`/api/projects/${(await t.get(`/api/chats/${each.id}`)).projectId}`, { path: t.home });
      expect(await t.say(each, "Go on", { model: other }), content).toMatchObject({ status: "done" });
      await t.delete(`/api/chats/${each.id}`);
      continued++;
    }
    await t.library.emptyTrash();
  }
  expect(continued).toBeGreaterThan(draws.numRuns);
  expect([t.refusals(), t.logs.filter(({ err }) => err)]).toEqual([[], []]);
  expect(await t.post("/api/verifications")).toMatchObject({ ok: true });
});

test("mangled settings are read, or refused with a cause and a remedy", async () => {
  const t = await install({ server: "none" });
  const file = join(t.dataFolder, "config.json");
  const parsers = [() => readConfig(t.dataFolder), () => readVariables(file), parseMcpServers];
  const servers = JSON.stringify({ mcpServers: { a: { command: "node", args: ["a"], env: { A: "b" } } } });
  const contents = fc.oneof(mangled(readFileSync(file, "utf8")), mangled(servers));
  const thrown = fc.sample(contents, { ...draws, numRuns: 20 * draws.numRuns }).flatMap((content) => {
    writeFileSync(file, content);
    return parsers.flatMap((parse) => {
      try {
        parse(content);
        return [];
      } catch (error) {
        return error;
      }
    });
  });
  expect([thrown.length > 0, thrown.filter((error) => !(error instanceof Problem))]).toEqual([true, []]);
});
