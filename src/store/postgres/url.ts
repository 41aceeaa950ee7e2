import { codeOf, messageOf } from "../../base/errors.ts";
import type { Environment } from "../../chat/config.ts";
import { Problem } from "../../chat/problem.ts";
import { Unreachable } from "../trouble.ts";

/** Returns undefined where the data is in SQLite. */
export function databaseUrlOf(env: Environment): string | undefined {
  return env.THROUGHLINE_DATABASE_URL?.trim() || undefined;
}

/** With a socket's folder as `?host=`, a URL may have a user and no host. */
function parsed(url: string): URL | null {
  const whole = url.replace("@/", "@localhost/");
  return /^postgres(ql)?:\/\//i.test(url) && URL.canParse(whole) ? new URL(whole) : null;
}

/** The URL is never quoted: in one that is wrong, any part may be the password. */
export function checkDatabaseUrl(url: string): void {
  const parts = parsed(url);
  if (parts && !/[#\s]/.test(url) && !parts.pathname.includes("@") && !/^[^=]*@/.test(parts.search)) return;
  const remedy = "Write it as postgres://user:password@host:5432/database, with any sign in the password as %XX.";
  throw new Problem("invalid", "The database URL is not a PostgreSQL URL.", remedy);
}

/** Names a database, as in "db.example.com:5432/throughline". */
export function nameOfDatabase(url: string): string {
  const parts = parsed(url);
  return parts ? (parts.searchParams.get("host") ?? parts.host) + parts.pathname : "";
}

/** Returns the password, as it is written and as it is meant. */
export function passwordsOf(url: string): string[] {
  const parts = parsed(url);
  const written = parts?.password ?? "";
  const meant = new URLSearchParams(`p=${written.replace(/[+&]/g, encodeURIComponent)}`).get("p");
  return [written, meant, parts?.searchParams.get("password")].flatMap((each) => each || []);
}

const remedies: [RegExp, string][] = [
  [/^28/, "Check the user and the password in the URL, and the server's pg_hba.conf."],
  [/^3D000$/, "Make it with `createdb`, or correct its name in the URL."],
  [/^(42501|3F000)$/, "Make the URL's user the owner of the database."],
  [/^25006$/, "Name the primary server, and not a replica."],
  [/^53300$/, "Raise `max_connections`, or stop another of its clients."],
  [/^53100$/, "Make room on its disk."],
  [/^22/, "Run `throughline verify`."],
  [/CERT|SELF_SIGNED|SIGNATURE/, "Name the authority's certificate in the URL, as `?sslrootcert=<file>`."],
];

/** Explains an error of the connection or of PostgreSQL. Any other is given back as it is. */
export function explainOpening(error: unknown, url: string): unknown {
  const code = error instanceof Unreachable ? error.causeCode : codeOf(error);
  if (!(error instanceof Unreachable || (error instanceof Error && "severity" in error))) return error;
  const remedy = remedies.find(([codes]) => codes.test(code ?? ""))?.[1] ?? "Check the URL, and that PostgreSQL runs.";
  const detail = `The PostgreSQL database ${nameOfDatabase(url)} cannot be used: ${messageOf(error)}.`;
  return new Problem("unavailable", detail, remedy);
}
