/** Lets the revoking of a credential end the streams and waits that it has open. */
export class Revocations {
  private readonly byId = new Map<string, AbortController>();

  of(id: string): AbortController {
    const revocation = this.byId.get(id) ?? new AbortController();
    this.byId.set(id, revocation);
    return revocation;
  }
}
