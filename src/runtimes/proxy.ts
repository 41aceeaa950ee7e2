import { existsSync, readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { isIP } from "node:net";
import type { Duplex } from "node:stream";
import tls from "node:tls";
import type { Environment } from "../chat/config.ts";
import { isLoopback } from "../chat/device.ts";

// The agents' binaries follow the usual proxy variables and trust the system's authorities. Node by itself does neither.

const systemBundles = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

function variable(env: Environment, name: string): string | undefined {
  return env[name] || env[name.toUpperCase()] || undefined;
}

export function proxyFor(target: URL, env: Environment): URL | null {
  const names = [...(target.protocol === "https:" ? ["https_proxy"] : []), "http_proxy", "all_proxy"];
  const proxy = names.map((name) => variable(env, name)).find(Boolean);
  const covers = (entry: string): boolean => {
    const domain = entry.replace(/^\*?\./, "");
    return entry === "*" || entry === target.host || `.${target.hostname}`.endsWith(`.${domain}`);
  };
  const exceptions =
    variable(env, "no_proxy")
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  if (!proxy || isLoopback(target.hostname) || exceptions.some(covers)) return null;
  return new URL(proxy.includes("://") ? proxy : `http://${proxy}`);
}

/** Gives the variables that keep a program from sending its requests for this machine to a proxy. */
export function directToLoopback(env: Environment): Environment {
  if (!["https_proxy", "http_proxy", "all_proxy"].some((name) => variable(env, name))) return {};
  const before = variable(env, "no_proxy");
  const exceptions = before === "*" ? before : [before ?? [], "127.0.0.1"].flat().join(",");
  return { NO_PROXY: exceptions, no_proxy: exceptions };
}

/** Keeps connections to one origin open, through the proxy if there is one. */
export function agentFor(target: URL, env: Environment): http.Agent {
  const secureContext = target.protocol === "https:" ? secureContextOf(env) : undefined;
  const agent = secureContext
    ? new https.Agent({ keepAlive: true, secureContext })
    : new http.Agent({ keepAlive: true });
  const proxy = proxyFor(target, env);
  if (!proxy) return agent;
  const { hostname: host } = target;
  const secure = (socket: Duplex): Duplex =>
    secureContext ? tls.connect({ socket, host, servername: isIP(host) ? undefined : host, secureContext }) : socket;
  const createConnection = (_: unknown, done: (error: Error | null, socket?: Duplex) => void): void => {
    tunnel(proxy, `${host}:${target.port || (secureContext ? 443 : 80)}`).then(
      (socket) => done(null, secure(socket)),
      done,
    );
  };
  return Object.assign(agent, { createConnection });
}

function tunnel(proxy: URL, authority: string): Promise<Duplex> {
  const user = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  const credentials = proxy.username ? { "proxy-authorization": `Basic ${Buffer.from(user).toString("base64")}` } : {};
  const options = { method: "CONNECT", path: authority, headers: { host: authority, ...credentials }, agent: false };
  return new Promise((resolve, reject) => {
    (proxy.protocol === "https:" ? https : http)
      .request(`${proxy.protocol}//${proxy.host}`, options)
      .on("error", reject)
      .on("connect", ({ statusCode }, socket) => {
        if (statusCode === 200) return resolve(socket);
        socket.destroy();
        reject(new Error(`the proxy answered ${statusCode}`));
      })
      .end();
  });
}

/** Reading the authorities takes tens of milliseconds, so it is done once. */
const contexts = new Map<string, tls.SecureContext>();

function secureContextOf(env: Environment): tls.SecureContext {
  const named = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE, env.CODEX_CA_CERTIFICATE];
  const files = [...named, systemBundles.find(existsSync)].flatMap((file) => (file && existsSync(file) ? file : []));
  // Only newer versions of Node can read the keychain of macOS.
  const { getCACertificates } = tls as { getCACertificates?(kind: "system"): string[] };
  const context =
    contexts.get(files.join()) ??
    tls.createSecureContext({
      ca: [
        ...tls.rootCertificates,
        ...(getCACertificates?.("system") ?? []),
        ...files.map((file) => readFileSync(file)),
      ],
    });
  contexts.set(files.join(), context);
  return context;
}
