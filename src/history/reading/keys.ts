import { crc32 } from "node:zlib";

/** Gives the records of one file their keys. */
export class Keys {
  private readonly uses = new Map<string, number>();

  /** Returns the id itself, and a numbered one each time that it is used again. */
  ofId(id: string): string {
    const uses = this.uses.get(id) ?? 0;
    this.uses.set(id, uses + 1);
    return uses === 0 ? id : `${id}#${uses}`;
  }

  /** Makes a key for a record with no id. Two texts with one checksum are still told apart, by their order. */
  ofText(json: string): string {
    return this.ofId(`${json.length.toString(36)}:${crc32(json).toString(36)}`);
  }
}
