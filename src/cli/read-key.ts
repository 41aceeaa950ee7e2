import { createInterface } from "node:readline/promises";
import { Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { Problem } from "../chat/problem.ts";
import { decodeOrRefuse } from "../text/decoding.ts";

/** Reads a key unseen at a terminal, or else from stdin. An argument would stay in the shell's history. */
export async function readKey(label = "API key"): Promise<string> {
  if (!process.stdin.isTTY) return decodeOrRefuse(await buffer(process.stdin), "The key on stdin").trim();
  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: nowhere, terminal: true });
  const left = new AbortController();
  terminal.on("SIGINT", () => left.abort()).on("close", () => left.abort());
  process.stderr.write(`${label}: `);
  try {
    return (await terminal.question("", { signal: left.signal })).trim();
  } catch {
    throw new Problem("invalid", "Nothing was changed.", "Paste the key and press Enter. It is not shown.");
  } finally {
    terminal.close();
    process.stderr.write("\n");
  }
}
