import type { Server } from "node:http";
import { createAdaptorServer } from "@hono/node-server";
import { WebSocketServer } from "ws";
import { limits } from "../chat/limits.ts";
import { silence } from "../setup/silence.ts";
import { createThroughline, type Throughline, type ThroughlineOptions } from "../throughline.ts";
import { announceServer, tokenOf } from "./address.ts";
import { type AppOptions, createApp } from "./app.ts";
import { listen } from "./listen.ts";

export interface ServeOptions extends ThroughlineOptions, Pick<AppOptions, "webFolder"> {
  /** 0 takes a free one. */
  port: number;
  host?: string;
}

export interface RunningServer {
  url: string;
  token: string;
  throughline: Throughline;
  close(): Promise<void>;
}

export async function serve({ port, host = "127.0.0.1", webFolder, ...options }: ServeOptions): Promise<RunningServer> {
  const { env = process.env, log = silence } = options;
  // No queued turn starts until the port is ours, or a port in use would interrupt it.
  const throughline = await createThroughline({ ...options, resumeQueues: false });
  try {
    const { dataFolder } = throughline.status();
    const token = tokenOf(dataFolder, env);
    const sockets = new WebSocketServer({ noServer: true, maxPayload: limits.labelChars });
    const { fetch } = createApp(throughline, { token, log, webFolder });
    const server = createAdaptorServer({
      fetch,
      websocket: { server: sockets },
    }) as Server;
    const url = await listen(server, port, host);
    const withdraw = announceServer(dataFolder, url);
    await throughline.startAutomation(url);
    await throughline.resumeQueues();

    async function close(): Promise<void> {
      withdraw();
      server.close();
      // Before the connections, so that clients hear how their turns ended.
      await throughline.close();
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
    }
    return { url, token, throughline, close };
  } catch (error) {
    await throughline.close();
    throw error;
  }
}
