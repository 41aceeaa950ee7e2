import { randomUUID } from "node:crypto";

/**
 * Holds the images and PDFs of one request. The SDK would copy their base64 several times and in one piece, so it is
 * given short references, and the files take their places as the body is sent.
 */
export class RequestFiles {
  /** It is random, so that no text of the chat can pass for a reference. */
  private readonly prefix = randomUUID().replaceAll("-", "");
  private readonly files: Blob[] = [];

  add(bytes: Buffer): string {
    return `${this.prefix}${this.files.push(new Blob([bytes.toString("base64")])) - 1}${this.prefix}`;
  }

  insertInto(body: string): string | Blob {
    if (this.files.length === 0) return body;
    return new Blob(body.split(this.prefix).map((part, at) => (at % 2 === 1 && this.files[Number(part)]) || part));
  }
}
