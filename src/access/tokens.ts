import { randomBytes, randomUUID } from "node:crypto";
import { sha256 } from "../base/digest.ts";
import { limits } from "../chat/limits.ts";
import { notFound, parse } from "../chat/problem.ts";
import { NewToken, type Token, type TokenWithSecret } from "../chat/token.ts";
import type { SignalBus } from "../cluster/coordinator.ts";
import { readProject } from "../store/projects.ts";
import { now } from "../store/schema/tables.ts";
import type { Store } from "../store/store.ts";
import { deleteToken, findToken, insertToken, insertUpload, noteTokenUse, readTokens } from "../store/tokens.ts";
import type { Keys } from "../text/keys.ts";
import { Access } from "./access.ts";
import { redactingBytes } from "./readers.ts";
import { Revocations } from "./revocations.ts";

/** Credentials for programs, beside the server's own token. */
export interface Tokens {
  create(token: NewToken): Promise<TokenWithSecret>;
  list(): Promise<Token[]>;
  /** Also ends the event streams and waits that it has open. */
  revoke(id: string): Promise<void>;
  /** Returns what the holder of a secret may do, or null if it is no token's. */
  accessOf(secret: string): Promise<Access | null>;
  /** Lets a token that sees only some projects attach a file that it has uploaded. */
  noteUpload(access: Access, hash: string): Promise<void>;
  /** Returns a file's bytes. The owner downloads them as they are, and a limited token with our keys redacted. */
  download(access: Access, content: AsyncIterable<Uint8Array>): AsyncIterable<Uint8Array>;
  /** The access of the server's own token. */
  ownerAccess: Access;
}

export function openTokens({ store, coordinator, keys }: { store: Store; coordinator: SignalBus; keys: Keys }): Tokens {
  const { db } = store;
  const revocations = new Revocations(coordinator, () => readTokens(db));

  return {
    async create(input) {
      const { name, readOnly = false, projectIds = null } = parse(NewToken, input);
      for (const id of projectIds ?? []) await readProject(db, id);
      const token = { id: randomUUID(), name, readOnly, projectIds, createdAt: now(), usedAt: null };
      // With this many random bits a fast hash is enough, and the time of a lookup by hash gives nothing away.
      const secret = `tl_${randomBytes(32).toString("base64url")}`;
      await store.write(({ db }) => insertToken(db, token, sha256(secret)), { area: "access", durable: true });
      return { ...token, secret };
    },
    list: () => readTokens(db),
    async revoke(id) {
      if (!(await store.write(({ db }) => deleteToken(db, id), { area: "access" }))) throw notFound("token", id);
      revocations.revoke(id);
      await store.flush();
    },
    async accessOf(secret) {
      const token = await findToken(db, sha256(secret));
      if (!token) return null;
      if (!token.usedAt || Date.now() - Date.parse(token.usedAt) > limits.tokenUseMs) {
        // A full disk must not keep anyone from reading.
        await store.write(({ db }) => noteTokenUse(db, token.id), { area: "access" }).catch(() => {});
      }
      return new Access(db, token, { token, revoked: revocations.signalOf(token.id) });
    },
    async noteUpload({ holder, projectIds }, hash) {
      if (holder && projectIds)
        await store.write(({ db }) => insertUpload(db, holder.token.id, hash), { area: "access" });
    },
    download: ({ isLimited }, content) => (isLimited ? redactingBytes(content, keys) : content),
    ownerAccess: new Access(db, { readOnly: false, projectIds: null }),
  };
}
