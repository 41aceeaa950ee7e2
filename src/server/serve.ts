import type { Server } from "node:http";
import { setImmediate } from "node:timers/promises";
import { createAdaptorServer } from "@hono/node-server";
import { WebSocketServer } from "ws";
import { silence } from "../base/logger.ts";
import { limits } from "../chat/limits.ts";
import { Problem } from "../chat/problem.ts";
import { fetchFor } from "../network/fetch.ts";
import { type ResolvedOptions, resolveOptions } from "../setup/options.ts";
import { discreetLogger } from "../setup/secrets.ts";
import { createThroughline, type Throughline, type ThroughlineOptions } from "../throughline.ts";
import { announceServer, tokenOf } from "./address.ts";
import { type AppOptions, createApp } from "./app.ts";
import { issuerOf } from "./auth/gate.ts";
import { isAllowedUser } from "./auth/openid.ts";
import { listen } from "./listen.ts";

export interface ServeOptions extends ThroughlineOptions, Pick<AppOptions, "webFolder"> {
  /** Port 0 takes a free port. */
  port: number;
  host?: string;
}

export interface RunningServer {
  url: string;
  token: string;
  throughline: Throughline;
  /** How long running turns may take to finish before a shutdown. */
  drainMs: number;
  close(): Promise<void>;
}

export async function serve({ port, host = "127.0.0.1", webFolder, ...options }: ServeOptions): Promise<RunningServer> {
  const resolved = resolveOptions(options);
  const { config, env, dataFolder } = resolved;
  const clientSecret = clientSecretOf(resolved);
  // The token is made first, so that it is among the secrets that are redacted.
  const token = tokenOf(dataFolder, env);
  // No queued turn starts until the port is ours, or a port in use would interrupt it.
  const throughline = await createThroughline({ ...options, ...resolved, resumeQueues: false });
  try {
    await throughline.devices.keepOnly(issuerOf(token), (user) => isAllowedUser(user, config.signIn));
    const log = discreetLogger(options.log ?? silence, throughline.redact);
    const allowedHosts = [host, ...(config.allowedHosts ?? [])];
    const { fetch } = createApp(throughline, {
      token,
      log,
      webFolder,
      clientSecret,
      fetch: fetchFor(env),
      config: { ...config, allowedHosts },
    });
    const sockets = new WebSocketServer({ noServer: true, maxPayload: limits.socketMessageBytes });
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
      // This closes before the connections do, so that clients learn how their turns ended.
      await throughline.close();
      await setImmediate();
      for (const socket of sockets.clients) socket.terminate();
      server.closeAllConnections();
    }
    const drainMs = config.drainSeconds === undefined ? limits.drainMs : Math.round(config.drainSeconds * 1000);
    return { url, token, throughline, drainMs, close };
  } catch (error) {
    await throughline.close();
    throw error;
  }
}

function clientSecretOf({ config, env }: ResolvedOptions): string | undefined {
  const variable = config.signIn?.clientSecretEnv;
  if (!variable || env[variable]?.trim()) return variable && env[variable]?.trim();
  throw new Problem(
    "invalid",
    `signIn.clientSecretEnv names ${variable}, which is not set.`,
    "Set it, and start again.",
  );
}
