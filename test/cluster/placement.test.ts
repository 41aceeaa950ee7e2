import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { builtCli } from "../harness/cli.ts";
import { bash, how, install, other } from "../harness/index.ts";
import { hasPostgres } from "../harness/postgres.ts";
import { cluster, filler, shortLease, statesOf } from "./steps.ts";

const nameOf = async (node) => (await node.get("/api/nodes")).items.find(({ current }) => current).name;

function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "throughline-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

describe.skipIf(!hasPostgres)("where a turn runs", () => {
  test("on a server with room, and when none has any, on the first that gets some", async () => {
    const it = await cluster({ config: { pool: { maxProcesses: 1 }, cluster: { leaseSeconds: 3600 } } });
    const [a] = it.nodes;
    const project = await a.project();
    const chats = await Promise.all([0, 1, 2, 3].map(() => a.chat(project)));
    it.api.use(() => ({ text: "Hm", stall: "after" }));
    const turns = await Promise.all(chats.map((chat) => a.send(chat, "Wait")));
    await expect.poll(() => it.api.requests).toHaveLength(3);

    expect((await a.get("/api/nodes")).items.map(({ runningTurns }) => runningTurns)).toEqual([1, 1, 1]);
    const holders = await Promise.all(chats.map((chat) => it.holder(chat)));
    const [waiting, onThird] = [holders.indexOf(undefined), holders.indexOf(it.nodes[2])];
    expect((await a.get(`/api/turns/${turns[waiting].id}`)).status).toBe("queued");
    await a.post(`/api/turns/${turns[onThird].id}/stop`);
    await expect.poll(() => it.api.requests).toHaveLength(4);
    expect(await it.holder(chats[waiting])).toBe(it.nodes[2]);
  });

  test("on the server that sees its folder; it waits while that one drains or restarts, and fails once none can", async () => {
    const volume = temporaryFolder();
    const blind = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", volume, "--die-with-parent", ...builtCli];
    const it = await cluster({ servers: [{}, { cli: blind }], server: "child" });
    const [a, b] = it.nodes;
    const project = await a.project({ path: a.folder({}, join(volume, "work")), model: other, driveMode: "batch" });
    const chat = await b.chat(project);
    it.api.next(bash("touch made; ls"));
    expect((await b.say(chat, "Make it")).status).toBe("done");
    expect(it.api.requests.at(-1).toolResults).toMatchObject([{ text: expect.stringContaining("made") }]);

    const name = await nameOf(a);
    expect((await b.cli(["nodes", "drain", name], { env: { THROUGHLINE_URL: b.url } })).stdout).toContain("is drained");
    const turn = await b.send(chat, "Later");
    await expect
      .poll(() => b.get(`/api/turns/${turn.id}`))
      .toMatchObject({ status: "queued", error: { detail: expect.stringContaining(`waits for ${name}`) } });
    await a.cli(["nodes", "resume", name]);
    expect(await b.ended(turn)).toMatchObject({ status: "done", error: null });

    const shutDown = () => a.library.drain(AbortSignal.timeout(20_000)).then(() => a.stop());
    for (const stop of [() => a.stop("SIGKILL"), shutDown]) {
      await stop();
      const waiting = await b.send(chat, "After the restart");
      await a.cli(["nodes"]);
      await a.start("inside");
      expect((await b.ended(waiting)).status).toBe("done");
    }

    rmSync(project.path, { recursive: true });
    expect(await b.say(chat, "Nowhere")).toMatchObject({
      status: "failed",
      error: { detail: expect.stringContaining(`No server can see the folder ${project.path}`) },
    });
  });

  test("never on a drained server, whose running turn ends well and whose chat keeps its cache and checkpoints", async () => {
    const it = await cluster({ servers: 2, config: { cluster: { sharedFolder: temporaryFolder() } } });
    const [a, b] = it.nodes;
    const project = await a.post("/api/projects", { name: "Notes", permissions: "allow" });
    const chat = await a.chat(project);
    it.api.next(
      bash("echo $$ > pid; until [ -e go ]; do sleep 0.1; done; echo one > notes"),
      "Done.",
      bash("echo two > notes"),
    );
    const [running, queued] = [await a.send(chat, filler), await a.send(chat, "Next")];
    await a.pidIn(project);
    const draining = b.cli(["nodes", "drain", await nameOf(a)]);
    await expect.poll(async () => (await a.request("GET", "/readyz")).status).toBe(503);
    a.folder({ go: "" }, project.path);

    expect((await draining).code).toBe(0);
    expect((await a.ended(running)).status).toBe("done");
    expect(how(await a.ended(queued))).toBe("done rebuild/server_changed");
    expect(it.api.requests.at(-2).cache.uncachedBytes).toBeLessThan(4000);
    expect(await statesOf(a)).toEqual(["drained", "serving"]);
    expect((await a.cli(["nodes"])).stdout).toMatch(/drained .* 0 +0 /);
    const fresh = await a.chat(project);
    await a.say(fresh, "Hello");
    expect(await it.holder(fresh)).toBe(b);

    expect((await b.get(`/api/turns/${running.id}/changes`)).files.map(({ path }) => path)).toContain("notes");
    const to = { afterTurn: running.id };
    await a.library.chats.rewindWithFiles(chat.id, {
      to,
      preview: (await a.library.chats.previewRestore(chat.id, to)).id,
    });
    expect(readFileSync(join(project.path, "notes"), "utf8")).toBe("one\n");
  });

  test("a command with no server of its own leaves its turn to one that serves", async () => {
    const it = await cluster({ servers: 2 });
    const [a, b] = it.nodes;
    await b.stop();
    const chat = await a.chat();
    expect((await b.cli(["send", "--chat", chat.id, "Hello"])).stdout).toBe("You said: Hello\n");
    expect(await it.holder(chat)).toBe(a);
  });

  test("a command runs its turn itself once the only server has died", async () => {
    const it = await cluster({ servers: [{ server: "child" }, {}], config: shortLease });
    const [a, b] = it.nodes;
    await b.stop();
    const chat = await a.chat(await a.project({ model: other }));
    await a.say(chat, "Warm");
    await a.stop("SIGKILL");
    expect((await b.cli(["send", "--chat", chat.id, "Hello"])).stdout).toBe("You said: Hello\n");
  });

  test("a server with another token does not start, and signs nobody out", async () => {
    const it = await cluster({ servers: 2 });
    const [a, b] = it.nodes;
    await a.post("/sign-in", { token: a.token });
    await b.stop();
    b.env.THROUGHLINE_TOKEN = "another-token-0123456789";
    await expect(b.start()).rejects.toThrow("Give every server the same THROUGHLINE_TOKEN");
    expect((await a.get("/api/devices")).items).toHaveLength(1);
  });
});

test("one server is ready, lists itself, and with SQLite cannot be drained", async () => {
  const t = await install({ env: { THROUGHLINE_DATABASE_URL: undefined } });
  expect((await fetch(`${t.url}/readyz`)).status).toBe(200);
  const { items } = await t.get("/api/nodes");
  expect(items).toMatchObject([{ state: "serving", current: true, runningTurns: 0 }]);
  expect((await t.request("PATCH", `/api/nodes/${items[0].id}`, { draining: true })).body.remedy).toContain("SIGTERM");
});
