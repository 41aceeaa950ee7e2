import type { Environment } from "../../chat/config.ts";
import type { Damage } from "../../chat/import.ts";
import type { Spool } from "./spool.ts";
import type { Tally } from "./tally.ts";
import type { Opening, Transcript } from "./transcript.ts";

/** How the chats of one program are found and read. Its files are never written. */
export interface Format {
  /**
   * The runtime that its records are stored under. It is never one of ours, so they are kept but not replayed: each
   * model gets the repaired messages, and no signature, id or shape that it might refuse.
   */
  runtime: `import:${string}`;
  /** The program's name, as its users know it. */
  name: string;
  /** Lists the folders or files in which the program keeps its chats, whether they exist or not. */
  usualPaths(home: string, env: Environment): string[];
  /** Lists the sessions in a file, reading as little as it can. It gives null for a file of another format. */
  list(file: FileStart): Promise<Session[] | null>;
  /** Lists where the subagents of the session in this file may be. */
  pathsBeside?(path: string): Promise<string[]>;
  open(session: Session, context: ReadContext): SessionReader;
}

export interface FileStart {
  path: string;
  /** The first text of the file, decompressed and decoded. */
  text: string;
}

/** One chat or subagent, as far as it is known without reading all of it. */
export interface Session {
  path: string;
  opening: Opening;
  hasMessages: boolean;
  /** It is set where a file holds many sessions. This stamp then stands in for the file's. */
  row?: { id: string; stamp: string; bytes: number };
}

export interface ReadContext {
  /** This is awaited between pieces of work. */
  throttle(): Promise<void>;
  /** What cannot be read is added here. */
  damage: Damage[];
  /** Each entry is handed to it as soon as it is made, so that a chat need not fit in memory. */
  spool: Spool;
  /** Finds the file of another session among those that are being imported. */
  pathOf?(sessionId: string): string | undefined;
  /** An earlier reader got to `position`, and these stored records stand in for all that lies before it. */
  resume?: { position: Position; records: AsyncIterable<string> };
}

/** The place in a file at which its next line starts. */
export interface Position {
  bytes: number;
  line: number;
}

export interface SessionReader {
  /** Reads what it has not read yet. With `isGrowing`, a last line without its end waits for the next call. */
  read(options?: { isGrowing?: boolean }): Promise<void>;
  /** It is null where reading cannot go on from a byte, as in a compressed file or a database. Open a new reader then. */
  readonly position: Position | null;
  /** Gives all that was read so far. It may be asked again after each read. */
  transcript(): Transcript;
  /** What was read so far, counted by code that knows nothing of the transcript. */
  readonly tally: Tally;
}
