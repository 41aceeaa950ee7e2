import { limits } from "../../chat/limits.ts";
import { fromRaw } from "../git/raw-paths.ts";
import { type Targets, targetsOf } from "./command-targets.ts";
import type { FirstChanges } from "./first-changes.ts";
import type { ScriptTargets } from "./script-targets.ts";
import { type Edit, noFile } from "./shadow.ts";

/** A tool call that has begun, and whose end has not been seen. */
export interface RunningCall {
  turnId: string;
  id: string;
  /** The paths are relative to the folder. It is null for a call that could change any file. */
  paths: string[] | null;
  command: string | null;
  startedAt: number;
  /** It is unknown after a crash. */
  seen?: ScriptTargets & { firstChanges: FirstChanges };
  /** Its turn was stopped, so it may not have come to all that it meant to write. */
  isCutShort?: boolean;
}

/** The time between two looks at a folder, in which the same calls ran throughout. */
export interface Interval {
  folder: string;
  home: string;
  calls: readonly RunningCall[];
  /** It is null where a crash ended the calls, so that it takes in time in which none ran. */
  endedAt: number | null;
}

export interface Authors {
  turnIds: string[];
  /** It is false where the user, or another of these turns, may just as well have made the change. */
  isSure: boolean;
}

/**
 * The disk does not say who wrote a file. A change is surely a call's when the call or its script names the file, or
 * it was over too soon for a person to have saved one meanwhile.
 */
export function authorFinder({ folder, home, calls, endedAt }: Interval): (edit: Edit, changedAt: number) => Authors {
  const writers = calls
    .map((call) => ({ ...call, ...writesOf(call, folder, home) }))
    .filter((call) => !call.writesNothing);
  type Writer = (typeof writers)[number];
  const isSoon = (call: Writer, time: number | null): boolean =>
    time !== null && time - call.startedAt <= limits.briefCommandMs;
  const among = (candidates: Writer[], isSureOf: (call: Writer) => boolean): Authors => {
    const turnIds = [...new Set(candidates.map(({ turnId }) => turnId))];
    return { turnIds, isSure: turnIds.length === 1 && candidates.some(isSureOf) };
  };
  const openEnded = writers.filter(({ isOpenEnded }) => isOpenEnded);
  // A command may write through a link, so it is not cleared of a file that it does not name.
  const commands = writers.filter(({ paths }) => paths === null);
  return ({ path, before }, changedAt) => {
    const isAllItsOwn = (call: Writer): boolean => {
      const isAtOnce = call.namesAtOnce(path);
      const isOneWrite = changedAt - (call.seen?.firstChanges.times.get(path) ?? changedAt) <= limits.namedFileCheckMs;
      if (isAtOnce && isSoon(call, changedAt) && (isOneWrite || !call.waits)) return true;
      if (endedAt === null || (call.isCutShort && !isAtOnce)) return false;
      if (!(call.waits || call.isOpenEnded)) return true;
      // Its folder or its name alone may as well fit a file that a person made meanwhile.
      if (!call.seen?.files.includes(path)) return false;
      if (before === noFile) return isAtOnce || isOneWrite;
      // A command that writes a file late may have found a person's edit in it, or have failed before it got there.
      return isOneWrite && !call.isCutShort && endedAt - changedAt <= limits.briefCommandMs;
    };
    const naming = writers.filter(({ names }) => names(path));
    if (naming.length > 0) return among(naming, isAllItsOwn);
    if (openEnded.length > 0) return among(openEnded, (call) => !call.waits && isSoon(call, endedAt));
    return among(commands, () => false);
  };
}

function writesOf({ paths, command, seen }: RunningCall, folder: string, home: string): Targets {
  const isNamed = (path: string): boolean => (paths ?? seen?.files ?? []).includes(path);
  if (paths) return { names: isNamed, namesAtOnce: isNamed, isOpenEnded: false, waits: false, writesNothing: false };
  const targets = targetsOf(command, folder, home);
  const waits = targets.waits || (seen?.waits ?? false);
  return {
    ...targets,
    waits,
    names: (path) => isNamed(path) || targets.names(fromRaw(path)),
    namesAtOnce: (path) => (!waits && isNamed(path)) || targets.namesAtOnce(fromRaw(path)),
  };
}
