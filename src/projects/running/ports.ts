import { execFile } from "node:child_process";
import { readdir, readFile, readlink } from "node:fs/promises";
import { SocketAddress } from "node:net";
import { isLoopback } from "../../base/loopback.ts";
import type { Port } from "../../chat/command-run.ts";
import { limits } from "../../chat/limits.ts";

type Listener = Pick<Port, "host" | "port">;

/** Asks the system which TCP ports these processes listen on, since a program need not print its address. */
export async function findPorts(pids: number[]): Promise<Port[]> {
  if (pids.length === 0) return [];
  const listeners = await (process.platform === "linux" ? readListeners(pids) : askLsof(pids));
  const all = listeners.map((each) => ({ ...each, isLoopbackOnly: each.host !== null && isLoopback(each.host) }));
  // A port may be open on several addresses, and the widest counts.
  const width = ({ host, isLoopbackOnly }: Port): number => Number(host === null) - Number(isLoopbackOnly);
  all.sort((a, b) => a.port - b.port || width(b) - width(a));
  return all.filter(({ port }, index) => all[index - 1]?.port !== port);
}

async function readListeners(pids: number[]): Promise<Listener[]> {
  const open = new Set((await Promise.all(pids.map(openFilesOf))).flat());
  const tables = await Promise.all(
    ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "utf8").catch(() => "")),
  );
  const rows = tables.join("").matchAll(/^ *\d+: (\w+):(\w+) \S+ 0A(?: +\S+){5} +(\d+)/gm);
  return [...rows]
    .filter(([, , , inode]) => open.has(`socket:[${inode}]`))
    .map(([, address = "", port = ""]) => ({ host: hostOf(address), port: Number.parseInt(port, 16) }));
}

async function openFilesOf(pid: number): Promise<string[]> {
  const names = await readdir(`/proc/${pid}/fd`).catch(() => []);
  return Promise.all(names.map((name) => readlink(`/proc/${pid}/fd/${name}`).catch(() => "")));
}

/** Linux prints an address as 32-bit words, each with its low byte first. */
function hostOf(hex: string): string | null {
  const bytes = Buffer.from(hex, "hex").swap32();
  if (bytes.every((byte) => byte === 0)) return null;
  if (bytes.length === 4) return bytes.join(".");
  const address = bytes.toString("hex").replace(/.{4}(?!$)/g, "$&:");
  return new SocketAddress({ address, family: "ipv6" }).address.replace(/^::ffff:(?=\d+\.)/, "");
}

/** It exits with 1 where it finds nothing, so only its output counts. */
function askLsof(pids: number[]): Promise<Listener[]> {
  const args = ["-nP", "-a", "-p", pids.join(), "-iTCP", "-sTCP:LISTEN", "-Fn"];
  return new Promise((resolve) =>
    execFile("/usr/sbin/lsof", args, { env: {}, timeout: limits.portCheckMs }, (_, printed) => {
      const rows = [...printed.matchAll(/^n\[?(.+?)\]?:(\d+)$/gm)];
      resolve(rows.map(([, host = "*", port]) => ({ host: host === "*" ? null : host, port: Number(port) })));
    }),
  );
}
