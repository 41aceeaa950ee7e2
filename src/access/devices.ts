import { randomBytes, randomUUID } from "node:crypto";
import { sha256 } from "../base/digest.ts";
import type { Device } from "../chat/device.ts";
import { limits } from "../chat/limits.ts";
import { notFound } from "../chat/problem.ts";
import type { Coordinator, SignalBus } from "../cluster/coordinator.ts";
import {
  deleteDevice,
  deleteDevicesOfOtherIssuers,
  findDevice,
  insertDevice,
  insertPairing,
  noteDeviceUse,
  readDevices,
  replaceDeviceSecrets,
  setFirstDeviceKey,
  takePairing,
} from "../store/devices.ts";
import { now } from "../store/schema/tables.ts";
import type { Store } from "../store/store.ts";
import { numberedName } from "../wording/distinct-names.ts";
import { Revocations } from "./revocations.ts";

const newSecret = (): string => randomBytes(32).toString("base64url");

const hashOfKey = (key: string | undefined): string | null => (key ? sha256(key) : null);

export interface FoundDevice {
  device: Device;
  revoked: AbortSignal;
  /** The device has a key, and the caller did not give it. */
  lacksKey: boolean;
}

/** The browsers that have signed in, each with a secret and a key of its own. Only the hashes are stored. */
export class Devices {
  private readonly revocations: Revocations;

  constructor(
    private readonly store: Store,
    private readonly coordinator: SignalBus & Pick<Coordinator, "requireSameToken">,
  ) {
    this.revocations = new Revocations(coordinator, () => this.list());
  }

  list(): Promise<Device[]> {
    return readDevices(this.store.db);
  }

  /** Also ends the event streams and waits that it has open. */
  async revoke(id: string): Promise<void> {
    if (!(await this.store.write(({ db }) => deleteDevice(db, id), { area: "access" }))) throw notFound("device", id);
    this.revocations.revoke(id);
    await this.store.flush();
  }

  /** Gives the new device's secret. */
  async add(device: Pick<Device, "name" | "user"> & { issuer: string }, key?: string): Promise<string> {
    const secret = newSecret();
    const row = {
      ...device,
      id: randomUUID(),
      hash: sha256(secret),
      keyHash: hashOfKey(key),
      createdAt: now(),
      usedAt: now(),
    };
    await this.store.write(
      async ({ db }) => insertDevice(db, { ...row, name: numberedName(row.name, await readDevices(db)) }),
      { area: "access" },
    );
    for (const { id } of (await this.list()).slice(limits.devices)) await this.revoke(id);
    return secret;
  }

  /** Gives a device a new secret, and forgets its old one and its key. */
  async renew(id: string, key?: string): Promise<string> {
    const secret = newSecret();
    const secrets = { hash: sha256(secret), keyHash: hashOfKey(key) };
    await this.store.write(({ db }) => replaceDeviceSecrets(db, id, secrets), { area: "access" });
    return secret;
  }

  /** A device that has no key yet, as after a redirect or an upgrade, keeps the first that it gives. */
  async find(secret: string, key?: string): Promise<FoundDevice | null> {
    const given = { hash: sha256(secret), keyHash: hashOfKey(key) };
    let found = await findDevice(this.store.db, given.hash);
    // A full disk must not keep anyone from reading, so neither write has to succeed.
    if (key && found?.keyHash === null) {
      await this.store.write(({ db }) => setFirstDeviceKey(db, given), { area: "access" }).catch(() => {});
      found = await findDevice(this.store.db, given.hash);
    }
    if (!found) return null;
    const { keyHash, ...device } = found;
    if (Date.now() - Date.parse(device.usedAt) > limits.tokenUseMs)
      await this.store.write(({ db }) => noteDeviceUse(db, device.id), { area: "access" }).catch(() => {});
    const lacksKey = keyHash !== null && keyHash !== given.keyHash;
    return { device, revoked: this.revocations.signalOf(device.id), lacksKey };
  }

  /** Signs out the devices that came in under another token, or as a user who is no longer allowed. */
  async keepOnly(issuer: string, isAllowed: (user: string) => boolean): Promise<void> {
    await this.coordinator.requireSameToken(issuer);
    await this.store.write(
      async ({ db }) => {
        await deleteDevicesOfOtherIssuers(db, issuer);
        for (const { id, user } of await readDevices(db))
          if (user !== null && !isAllowed(user)) await deleteDevice(db, id);
      },
      { area: "access" },
    );
  }

  /** Returns a code that signs one further device in, as the same user. */
  async offerPairing(deviceId: string | null): Promise<{ code: string; expiresAt: string }> {
    const [code, expiresAt] = [newSecret(), new Date(Date.now() + limits.pairingMs).toISOString()];
    await this.store.write(({ db }) => insertPairing(db, { hash: sha256(code), deviceId, expiresAt }), {
      area: "access",
    });
    return { code, expiresAt };
  }

  takePairing(code: string): Promise<Pick<Device, "user"> | undefined> {
    return this.store.write(({ db }) => takePairing(db, sha256(code)), { area: "access" });
  }
}
