import { execFile } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import { z } from "zod";
import { SerialQueue } from "../base/serial-queue.ts";

export const tagVariable = "THROUGHLINE_AGENT";

export interface ListedProcess {
  pid: number;
  parent: number;
  group: number;
  /** The id and the start time together name one process, also after the id has been reused. */
  identity: string;
  tag: string | undefined;
}

/** Reads what `ps` prints for the columns of `listProcesses`. */
export function parseProcesses(output: string): ListedProcess[] {
  return output.split("\n").flatMap((line) => {
    const [, pid, parent, group, start, command = ""] =
      /^ *(\d+) +(\d+) +(\d+) (.+?:\d\d \d{4})(.*)$/s.exec(line) ?? [];
    if (!start) return [];
    const tag = [...command.matchAll(new RegExp(` ${tagVariable}=(\\S+)`, "g"))].at(-1)?.[1];
    return { pid: Number(pid), parent: Number(parent), group: Number(group), identity: `${pid} ${start.trim()}`, tag };
  });
}

/** On macOS, `-E` adds each environment, except those of the system's own programs. */
export async function listProcesses(flags = "-AEww"): Promise<ListedProcess[]> {
  // A start time must read the same after the language or the time zone has changed.
  const options = { env: { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" }, maxBuffer: Number.POSITIVE_INFINITY };
  const columns = ["pid", "ppid", "pgid", "lstart", "command"].flatMap((name) => ["-o", `${name}=`]);
  return parseProcesses((await promisify(execFile)("ps", [flags, ...columns], options)).stdout);
}

/** `group` is set where the process is in a group that one of its family began. */
const Members = z.array(z.tuple([z.string(), z.object({ tag: z.string(), group: z.number().optional() })]));
type Member = z.infer<typeof Members>[number][1];

/**
 * Remembers whose each process is, where a tag cannot always be read. A process is ours if it shows a tag, was ours
 * at the last look, has a parent of ours, or is in a group that one of ours began. A group's id can be reused once the
 * group is empty, so a group counts only while it holds a process that is already known.
 */
export class ProcessWatch {
  private members: Map<string, Member> | undefined;
  private readonly looks = new SerialQueue();

  constructor(
    /** Other tags belong to other installations. */
    private readonly prefix: string,
    /** The members are kept here for the server that follows a crash. */
    readonly file?: string,
    private readonly list: () => Promise<ListedProcess[]> = listProcesses,
  ) {}

  /** Gives the processes whose tag starts so. The caller knows `groups` to have been theirs a moment ago. */
  find(tag: string, groups: number[] = []): Promise<(Member & { pid: number })[]> {
    return this.looks.run(async () => {
      const listed = (await this.list()).filter(({ pid }) => pid !== process.pid);
      const before = this.members ?? this.read();
      const members = this.membersAmong(listed, before, new Map(groups.map((group) => [group, tag])));
      this.members = members;
      if (JSON.stringify([...members]) !== JSON.stringify([...before])) this.write(members);
      return listed.flatMap(({ pid, identity }) => {
        const member = members.get(identity);
        return member?.tag.startsWith(tag) ? { ...member, pid } : [];
      });
    });
  }

  private membersAmong(
    listed: ListedProcess[],
    before: Map<string, Member>,
    groups: Map<number, string>,
  ): Map<string, Member> {
    const tags = new Map<number, string>();
    for (let size = -1; size !== tags.size; ) {
      size = tags.size;
      for (const { pid, parent, group, identity, tag: shown } of listed) {
        const known = before.get(identity);
        const tag = (shown?.startsWith(this.prefix) ? shown : known?.tag) ?? tags.get(parent) ?? groups.get(group);
        if (tag === undefined) continue;
        tags.set(pid, tag);
        // A process that began no group shares that of the server, or of the user's shell.
        if (group === pid || group === known?.group) groups.set(group, tag);
      }
    }
    const members = new Map<string, Member>();
    for (const { pid, group, identity } of listed) {
      const tag = tags.get(pid);
      if (tag !== undefined) members.set(identity, { tag, group: groups.has(group) ? group : undefined });
    }
    return members;
  }

  private read(): Map<string, Member> {
    try {
      const saved = this.file ? Members.parse(JSON.parse(readFileSync(this.file, "utf8"))) : [];
      // A copy of the data folder holds the record of a server that may still run.
      return new Map(saved.filter(([, { tag }]) => tag.startsWith(this.prefix)));
    } catch {
      return new Map();
    }
  }

  private write(members: Map<string, Member>): void {
    try {
      if (this.file && members.size > 0) writeFileSync(this.file, JSON.stringify([...members]));
      else if (this.file) rmSync(this.file, { force: true });
    } catch {
      // On a full disk, processes are still ended while this server runs.
    }
  }
}
