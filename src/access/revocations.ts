import type { SignalBus } from "../cluster/coordinator.ts";

/** Ends the open streams and waits of a revoked credential, on every server. */
export class Revocations {
  private readonly byId = new Map<string, AbortController>();

  constructor(
    private readonly coordinator: SignalBus,
    readValid: () => Promise<{ id: string }[]>,
  ) {
    coordinator.listen(["revoked", "round"], async () => {
      const used = [...this.byId].filter(([, { signal }]) => !signal.aborted);
      if (used.length === 0) return;
      const valid = new Set((await readValid()).map(({ id }) => id));
      for (const [id, revocation] of used) if (!valid.has(id)) revocation.abort();
    });
  }

  signalOf(id: string): AbortSignal {
    return this.of(id).signal;
  }

  revoke(id: string): void {
    this.of(id).abort();
    this.coordinator.signal("revoked");
  }

  private of(id: string): AbortController {
    const revocation = this.byId.get(id) ?? new AbortController();
    this.byId.set(id, revocation);
    return revocation;
  }
}
