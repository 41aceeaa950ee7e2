import { once } from "node:events";
import { connect, createServer } from "node:net";
import { startInstallation } from "./installation.ts";
import { newDatabase, query } from "./postgres.ts";

/**
 * Servers on one database and one scripted API, each with a data folder and a home of its own. Each is an installation.
 * `servers` is a count, or options for each. One that is `linked` reaches the database through its `link`, which can be
 * cut, and which makes each query dearer.
 */
export async function startCluster({ servers = 3, database = undefined, config = {}, ...common } = {}) {
  const databaseUrl = database ?? (await newDatabase());
  const each = Array.isArray(servers) ? servers : Array.from({ length: servers }, () => ({}));
  const nodes = [];
  for (const own of each) {
    const link = (own.linked ?? common.linked) ? await startLink(databaseUrl) : null;
    const apiUrl = nodes[0]?.api.url;
    const node = await startInstallation({
      ...common,
      ...own,
      server: "none",
      env: {
        THROUGHLINE_DATABASE_URL: link?.url ?? databaseUrl,
        ...(apiUrl && { ANTHROPIC_BASE_URL: apiUrl }),
        ...common.env,
        ...own.env,
      },
      config: (url) => ({
        providers: { other: { kind: "openai-compatible", baseUrl: `${apiUrl ?? url}/v1`, models: ["scripted"] } },
        ...config,
        ...own.config,
      }),
    });
    const { start } = node;
    nodes.push(Object.assign(node, { link, start: (where = own.server ?? common.server) => start(where) }));
  }
  await Promise.all(nodes.map((node) => node.start()));
  return {
    nodes,
    databaseUrl,
    api: nodes[0].api,
    sql: (text, values) => query(databaseUrl, text, values),
    /** The server that holds a chat, or undefined. */
    async holder(chat, among = nodes) {
      const held = `select name from leases join nodes on nodes.id = "nodeId" where "chatId" = $1`;
      const [row] = await query(databaseUrl, held, [chat.id]);
      return among.find(({ url }) => row?.name.endsWith(`:${new URL(url).port}`));
    },
    async close() {
      await Promise.all(nodes.map((node) => node.stop("SIGKILL")));
      for (const node of nodes) await Promise.all([node.close(), node.link?.close()]);
    },
  };
}

/** Passes a server's connections on to PostgreSQL. `cut` holds all bytes back, and `dropsSignals` loses notifications. */
async function startLink(databaseUrl) {
  const target = new URL(databaseUrl);
  const sockets = new Set();
  let isCut = false;
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: target.hostname, port: target.port, noDelay: true });
    let pending = Buffer.alloc(0);
    near.on("data", (bytes) => far.write(bytes));
    far.on("data", (bytes) => {
      pending = Buffer.concat([pending, bytes]);
      const passed = [];
      // A message is a letter and a length. "A" is a notification.
      while (pending.length >= 5 && pending.length > pending.readUInt32BE(1)) {
        const message = pending.subarray(0, pending.readUInt32BE(1) + 1);
        pending = pending.subarray(message.length);
        if (link.dropsSignals && message[0] === 0x41) link.dropped++;
        else passed.push(message);
      }
      near.write(Buffer.concat(passed));
    });
    for (const [socket, other] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(socket.on("error", () => {}).on("close", () => sockets.delete(socket) && other.end()));
      if (isCut) socket.pause();
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const link = {
    url: Object.assign(new URL(databaseUrl), { port: server.address().port }).href,
    dropsSignals: false,
    dropped: 0,
    cut(on = true) {
      isCut = on;
      for (const socket of sockets) socket[on ? "pause" : "resume"]();
    },
    close() {
      for (const socket of sockets) socket.destroy();
      server.close();
    },
  };
  return link;
}
