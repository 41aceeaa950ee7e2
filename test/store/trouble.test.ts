import { once } from "node:events";
import { connect, createServer } from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { limits } from "../../src/chat/limits.ts";
import { readEvents } from "../../src/store/events.ts";
import { problemOfStore } from "../../src/store/trouble.ts";
import { bash, how, install, other, timesSent } from "../harness/index.ts";
import { hasPostgres, newDatabase, postgresPassword, query } from "../harness/postgres.ts";
import { newStore, storeWithChat } from "./stores.ts";

/** Stands between a store and its database, and cuts every connection when told to. */
async function unreliableNetwork(url) {
  const sockets = new Set();
  const network = {
    isDown: false,
    /** "before" or "after" the next commit reaches the database. */
    cutAtCommit: null,
    staysDown: false,
    cut() {
      network.isDown = network.staysDown;
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer((near) => {
    if (network.isDown) return near.destroy();
    const far = connect(Number(new URL(url).port), "127.0.0.1");
    for (const socket of [near, far]) sockets.add(socket.setNoDelay().on("error", () => {}));
    near.on("close", () => far.destroy());
    let isCommitting = false;
    near.on("data", (data) => {
      const when = data.includes("; commit") && network.cutAtCommit;
      if (when) network.cutAtCommit = null;
      isCommitting = when === "after";
      if (when === "before") network.cut();
      else far.write(data);
    });
    far.on("data", (data) => (isCommitting ? network.cut() : near.write(data))).on("close", () => near.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  return Object.assign(network, { url: url.replace(/:\d+\//, `:${server.address().port}/`) });
}

describe.skipIf(!hasPostgres)("trouble with PostgreSQL", () => {
  async function behindNetwork() {
    const network = await unreliableNetwork(await newDatabase());
    const { store, chatId } = await storeWithChat(network.url);
    const published = [];
    store.subscribe(chatId, ({ id }) => published.push(id));
    const write = (options) => store.write(({ emit }) => emit(chatId, { type: "rewound" }), { chatId, ...options });
    const stored = async () => (await readEvents(store.db, chatId, 0, 9)).map(({ id }) => id);
    return { network, write, published, stored };
  }

  test.for(["before", "after"])("a retrying write that is cut off %s its commit happens once", async (when) => {
    const { network, write, published, stored } = await behindNetwork();
    await write();
    Object.assign(network, { cutAtCommit: when, staysDown: true });
    const writing = write({ retryTransient: true });
    await expect.poll(() => network.isDown).toBe(true);
    await expect(write()).rejects.toThrow();
    network.isDown = false;
    await writing;
    expect([await stored(), published]).toEqual([
      [1, 2],
      [1, 2],
    ]);
  });

  test("any other write tells the truth about a commit that got no answer", async () => {
    const { network, write, stored } = await behindNetwork();
    const outcome = async (fault) => {
      Object.assign(network, fault);
      const said = await write().then(
        () => "stored",
        (error) => problemOfStore(error).detail,
      );
      network.isDown = false;
      return [said, (await stored()).length];
    };
    expect(await outcome({ cutAtCommit: "after" })).toEqual(["stored", 1]);
    expect(await outcome({ cutAtCommit: "before" })).toEqual(["The server cannot reach its database.", 1]);
    const unknown = await outcome({ cutAtCommit: "after", staysDown: true });
    expect(unknown).toEqual([expect.stringContaining("cannot tell"), 2]);
  });

  test("a server that freezes in a write loses its locks, and that write", async () => {
    const { store, chatId, url } = await storeWithChat("postgres");
    const neighbour = (await newStore(url)).store;
    const frozen = store.write(
      async ({ emit }) => {
        await emit(chatId, { type: "rewound" });
        await neighbour.write(async () => {}, { installation: true });
      },
      { installation: true },
    );
    await expect(frozen).rejects.toSatisfy((error) => problemOfStore(error) !== null);
    expect(await readEvents(store.db, chatId, 0, 9)).toEqual([]);
  });

  test("without its database a server answers 503 with Retry-After, logs no password, and then goes on", async () => {
    const network = await unreliableNetwork(await newDatabase());
    const t = await install({ env: { THROUGHLINE_DATABASE_URL: network.url } });
    const chat = await t.chat(undefined, { model: other });
    Object.assign(network, { staysDown: true }).cut();
    const { status, headers } = await t.request("GET", "/api/chats");
    expect([status, Number(headers.get("retry-after"))]).toEqual([503, limits.storeRetryMs / 1000]);
    network.isDown = false;
    expect(how(await t.say(chat, "Still there?"))).toMatch(/^done/);
    expect(JSON.stringify(t.logs)).not.toContain(postgresPassword);
  });

  test("an agent's commands get neither the URL nor the password", async () => {
    const url = (await newDatabase()).replace(`:${postgresPassword}`, "");
    const env = { THROUGHLINE_DATABASE_URL: url, PGPASSWORD: postgresPassword };
    const t = await install({ server: "child", env });
    t.api.next(bash("env"), "Done");
    await t.say(await t.chat(undefined, { model: other }), "Show the environment");
    const sent = ["HOME=", "postgres://", "PGPASSWORD"].map((text) => timesSent(t.lastRequest, text));
    expect(sent).toEqual([1, 0, 0]);
  });

  test("a database that cannot be used stops the start with the cause, and without the password", async () => {
    const [newer, foreign] = [await newDatabase(), await newDatabase({ empty: true })];
    await query(newer, "update format set version = 999");
    await query(foreign, "create table invoices (id int)");
    const causes = {
      [newer]: "format 999",
      [foreign]: "another program's tables",
      [await newDatabase({ empty: true, settings: "encoding LATIN1" })]: "encoded in LATIN1, and not in UTF-8",
      [newer.replace(postgresPassword, `${postgresPassword}-wrong`)]: "password authentication failed",
      [`${newer}_missing`]: "createdb",
      [`${newer}?sslmode=verify-full`]: "SSL",
      [`${newer}?sslrootcert=/nowhere.pem`]: "nowhere.pem",
      [newer.replace("postgres:", "mysql:")]: "not a PostgreSQL URL",
      [newer.replace(postgresPassword, `1/${postgresPassword}`)]: "not a PostgreSQL URL",
      [newer.replace(postgresPassword, `1?${postgresPassword}`)]: "not a PostgreSQL URL",
      [newer.replace(postgresPassword, `1#${postgresPassword}`)]: "not a PostgreSQL URL",
    };
    for (const [url, cause] of Object.entries(causes)) {
      const error = await newStore(url).catch((thrown) => thrown);
      expect([error.name, error.message]).toEqual(["Problem", expect.stringContaining(cause)]);
      expect(error.stack).not.toContain(postgresPassword);
    }

    const t = await install({ server: "none", env: { THROUGHLINE_DATABASE_URL: `${newer}_missing` } });
    for (const command of ["serve", "doctor"]) {
      const { code, stdout, stderr } = await t.cli([command, "--port", "0"]);
      expect([code > 0, stdout + stderr]).toEqual([true, expect.stringContaining("does not exist")]);
      expect(stdout + stderr).not.toContain(postgresPassword);
    }
    expect(await t.cli(["--demo", "chats"])).toMatchObject({ code: 0 });
  });
});
