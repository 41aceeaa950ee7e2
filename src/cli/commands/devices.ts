import type { Command } from "commander";
import { isLoopback } from "../../base/loopback.ts";
import type { Device } from "../../chat/device.ts";
import { Problem } from "../../chat/problem.ts";
import { type Client, unwrap } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { named } from "../lookup.ts";
import { localTime, shortId, table, warn } from "../output.ts";

export function addDeviceCommands(program: Command): void {
  const devices = program.command("devices").description("list, pair and sign out browsers and phones");
  devices.command("list", { isDefault: true }).description("list those that are signed in").action(connected(list));
  devices
    .command("pair")
    .description("make a link, and its QR code, that signs one browser or phone in")
    .action(connected(pair));
  devices.command("revoke <device>").description("sign one out, by its name or id").action(connected(revoke));
}

async function listDevices(api: Client): Promise<Device[]> {
  return (await unwrap(api.devices.$get({ query: {} }))).items;
}

async function list({ api, report }: Connection): Promise<void> {
  const devices = await listDevices(api);
  const rows = devices.map(({ id, name, user, createdAt, usedAt }) => [
    shortId(id),
    localTime(createdAt),
    localTime(usedAt),
    name,
    user ?? "",
  ]);
  report(
    devices,
    rows.length > 0 ? table(["DEVICE", "SIGNED IN", "USED", "NAME", "USER"], rows) : "No browser is signed in.",
  );
}

async function pair({ api, report, isInProcess }: Connection): Promise<void> {
  if (isInProcess) throw new Problem("conflict", "No server is running.", "Start one with `throughline serve`.");
  const pairing = await unwrap(api.pairings.$post());
  const code = (await import("uqr")).renderUnicodeCompact(pairing.url, { border: 2 });
  report(pairing, `${code}\n${pairing.url}\nIt signs one browser in, until ${localTime(pairing.expiresAt)}.`);
  if (isLoopback(new URL(pairing.url).hostname))
    warn("A phone cannot reach this address. For one, put a proxy in front, and name it as publicUrl in config.json.");
}

async function revoke({ api, report }: Connection, name: string): Promise<void> {
  const device = named(await listDevices(api), "device", name, "devices");
  await unwrap(api.devices[":id"].$delete({ param: { id: device.id } }));
  report(device, `Signed out ${device.name}.`);
}
