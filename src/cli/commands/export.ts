import { createWriteStream } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { extname } from "node:path";
import { pipeline } from "node:stream/promises";
import { type Command, Option } from "commander";
import { codeOf, messageOf } from "../../base/errors.ts";
import type { ExportFormat } from "../../chat/import.ts";
import { Problem } from "../../chat/problem.ts";
import { accepted } from "../../server/client.ts";
import { type Connection, connected } from "../connection.ts";
import { findChat } from "../lookup.ts";
import { print, warn } from "../output.ts";

const formatsByExtension: Record<string, ExportFormat> = { ".html": "html", ".htm": "html", ".json": "json" };

export function addExportCommand(program: Command): void {
  program
    .command("export <chat>")
    .description("write a chat as Markdown, as one HTML page, or as JSON that imports back")
    .addOption(
      new Option("-f, --format <format>", "by default as the file is named, or else markdown").choices([
        "markdown",
        "html",
        "json",
      ]),
    )
    .option("-o, --output <file>", "the file to write; by default, standard output")
    .action(connected(write));
}

async function write(
  { api, json }: Connection,
  name: string,
  options: { format?: ExportFormat; output?: string },
): Promise<void> {
  const { output } = options;
  const format =
    options.format ?? formatsByExtension[extname(output ?? "").toLowerCase()] ?? (json ? "json" : "markdown");
  const { id } = await findChat(api, name);
  const response = await accepted(api.chats[":id"].export.$get({ param: { id }, query: { format } }));
  const content = response.body ?? [];
  if (output !== undefined) return save(content, output);
  if (process.stdout.isTTY) return print(await response.text());
  await pipeline(content, process.stdout, { end: false }).catch((error) => {
    if (codeOf(error) !== "EPIPE") throw error;
  });
}

/** The file has another name until it is whole, so that a failure leaves an older export as it was. */
async function save(content: AsyncIterable<Uint8Array> | Uint8Array[], path: string): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    await pipeline(content, createWriteStream(partial));
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true }).catch(() => {});
    const detail = `The file ${path} could not be written (${codeOf(error) ?? messageOf(error)}).`;
    throw new Problem("invalid", detail, "Check that its folder exists and has room, and try again.");
  }
  warn(`Wrote ${path}.`);
}
