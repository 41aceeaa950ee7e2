import { existsSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, describe, expect, test } from "vitest";
import { bash, isRunning, other } from "../harness/index.ts";
import { hasPostgres, startPostgres } from "../harness/postgres.ts";
import { cluster, promptsOf, shortLease } from "./steps.ts";

describe.skipIf(!hasPostgres)("with a PostgreSQL of their own", () => {
  let postgres = null;
  beforeAll(async () => {
    postgres = await startPostgres();
    return postgres.close;
  });

  test("a crash of the database gives 503, a running turn outlasts it, and nothing acknowledged is lost", async () => {
    const config = { cluster: { leaseSeconds: 30 } };
    // Empty, so that the three also migrate at the same moment.
    const it = await cluster({ config, database: await postgres.newDatabase({ empty: true }) });
    const [a, b, c] = it.nodes;
    const project = await a.project();
    const [long, busy] = [await a.chat(project), await b.chat(project, { model: other })];
    it.api.use(({ prompt, toolResults }) =>
      prompt === "Long" && toolResults.length === 0
        ? bash("echo $$ > pid; until [ -e go ]; do sleep 0.1; done; touch went")
        : undefined,
    );
    const background = await c.chat(project);
    it.api.next(bash("until [ -e go ]; do sleep 0.1; done", { run_in_background: true }));
    const started = await c.say(background, "In the background");
    const running = await a.send(long, "Long");
    await a.pidIn(project);
    const texts = Array.from({ length: 12 }, (_, index) => `Prompt ${index}`);
    const send = (index) =>
      it.nodes[index % 3].request(
        "POST",
        `/api/chats/${busy.id}/turns`,
        { text: texts[index] },
        { "idempotency-key": texts[index] },
      );
    for (let index = 0; index < 6; index++) expect((await send(index)).status).toBeLessThan(300);
    await postgres.crash();

    const refused = await send(6);
    expect([refused.status, Number(refused.headers.get("retry-after")) > 0]).toEqual([503, true]);
    expect((await c.request("GET", "/readyz")).status).toBe(503);
    expect((await c.request("POST", `/api/chats/${background.id}/retry`, { turn: started.id })).status).toBe(503);
    expect((await c.request("GET", "/healthz")).status).toBe(200);
    a.folder({ go: "" }, project.path);
    await expect.poll(() => existsSync(join(project.path, "went"))).toBe(true);
    await postgres.start();

    for (let index = 5; index < 12; index++)
      await expect.poll(async () => (await send(index)).status).toBeLessThan(300);
    expect((await b.ended(running)).status).toBe("done");
    expect((await c.ended((await send(11)).body)).status).toBe("done");
    expect(await promptsOf(c, busy)).toEqual(texts);
    await expect
      .poll(async () => (await c.get(`/api/chats/${background.id}/turns`)).items[0])
      .toMatchObject({ origin: "agent", status: "done" });
    expect(await c.post("/api/verifications")).toMatchObject({ ok: true });
    expect(a.refusals()).toEqual([]);
  });

  test("SIGTERM ends a server whose database is away, and its commands with it", async () => {
    const config = { drainSeconds: 1, ...shortLease };
    const it = await cluster({ servers: 1, server: "child", config, database: await postgres.newDatabase() });
    const [a] = it.nodes;
    const project = await a.project({ model: other });
    it.api.next(bash("echo $$ > pid; exec sleep 600"));
    const cut = await a.send(await a.chat(project), "Run it");
    const pid = await a.pidIn(project);
    await postgres.crash();
    await a.stop("SIGTERM");
    expect(isRunning(pid)).toBe(false);

    await postgres.start();
    await a.start("inside");
    expect((await a.ended(cut)).status).toBe("interrupted");
  });
});
