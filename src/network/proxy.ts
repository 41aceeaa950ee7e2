import { BlockList, isIP } from "node:net";
import { isLoopback } from "../base/loopback.ts";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";

export const proxyVariables = ["https_proxy", "http_proxy", "all_proxy", "no_proxy"];

export function variable(env: Environment, name: string): string | undefined {
  return env[name]?.trim() || env[name.toUpperCase()]?.trim() || undefined;
}

export function namesProxy(env: Environment): boolean {
  return proxyVariables.some((name) => name !== "no_proxy" && variable(env, name));
}

/** Gives the proxy that a request goes through, or null. Throws a `Problem` if that proxy cannot be used. */
export function proxyFor(target: URL, env: Environment): URL | null {
  const names = [...(target.protocol === "https:" ? ["https_proxy"] : []), "http_proxy", "all_proxy"];
  const name = names.find((each) => variable(env, each));
  const exceptions =
    variable(env, "no_proxy")
      ?.toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  // Local model servers often give 0.0.0.0 as their address.
  const isLocal = isLoopback(target.hostname) || target.hostname === "0.0.0.0";
  if (!name || isLocal || exceptions.some((entry) => covers(entry, target))) return null;
  const value = variable(env, name) ?? "";
  // Such a value is meant for other programs, and Claude Code ignores it too.
  if (name === "all_proxy" && /^socks/i.test(value)) return null;
  const proxy = URL.parse(value.includes("://") ? value : `http://${value}`);
  if (proxy && /^https?:$/.test(proxy.protocol)) return proxy;
  // The value is never quoted, since it may hold a password.
  const remedy = "Write it as http://user:password@host:port, with any sign in the password as %XX.";
  throw new Problem("invalid", `${name.toUpperCase()} is not the address of an HTTP proxy.`, remedy);
}

/** An entry of NO_PROXY is `*`, an address, a range of addresses, or a domain with or without a port. */
function covers(entry: string, { hostname, port, protocol }: URL): boolean {
  const address = hostname.replace(/^\[|\]$/g, "");
  const [start = "", bits] = entry.split("/");
  const version = isIP(start);
  if (version) {
    const [type, most] = version === 4 ? (["ipv4", 32] as const) : (["ipv6", 128] as const);
    const length = Number(bits ?? most);
    if (isIP(address) !== version || !Number.isInteger(length) || length < 0 || length > most) return false;
    const range = new BlockList();
    range.addSubnet(start, length, type);
    return range.check(address, type);
  }
  const names = [`.${hostname}`, `.${hostname}:${port || (protocol === "https:" ? 443 : 80)}`];
  return entry === "*" || names.some((name) => name.endsWith(`.${entry.replace(/^\*?\./, "")}`));
}

/** Gives the variables that keep a program from sending its requests for this machine to a proxy. */
export function directToLoopback(env: Environment): Environment {
  if (!namesProxy(env)) return {};
  const before: string[] = variable(env, "no_proxy")?.match(/[^\s,]+/g) ?? [];
  const all = before.includes("*") ? "*" : [...new Set([...before, "127.0.0.1", "localhost", "::1"])].join();
  return { NO_PROXY: all, no_proxy: all };
}
