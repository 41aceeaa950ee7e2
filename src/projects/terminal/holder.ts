import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";

/** Returns when a process started, which tells it from a later one with the same id. Returns null if it has ended. */
export async function startOfProcess(pid: number): Promise<string | null> {
  if (process.platform !== "linux") {
    const listing = promisify(execFile)("ps", ["-o", "state=,lstart=", "-p", String(pid)], { env: { TZ: "UTC" } });
    const [state = "Z", ...start] = (await listing.catch(() => null))?.stdout.trim().split(/\s+/) ?? [];
    return state.startsWith("Z") ? null : start.join(" ");
  }
  const stat = await readFile(`/proc/${pid}/stat`, "utf8").catch(() => null);
  // The fields follow the command's name, which may hold anything.
  const fields = stat?.slice(stat.lastIndexOf(")") + 2).split(" ") ?? ["Z"];
  return fields[0] === "Z" ? null : (fields[19] ?? null);
}
