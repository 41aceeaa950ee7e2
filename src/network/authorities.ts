import { randomUUID, X509Certificate } from "node:crypto";
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import tls from "node:tls";
import { codeOf, messageOf } from "../base/errors.ts";
import type { Environment } from "../chat/config.ts";
import { Problem } from "../chat/problem.ts";
import { decodeText } from "../text/decoding.ts";

// Node reads NODE_EXTRA_CA_CERTS only at its start, so it misses a value from a service's file or a library's option.

export const authorityVariables = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "CODEX_CA_CERTIFICATE"];

const systemBundles = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/** Reads PEM in any encoding, and the binary form that Windows and macOS export. Like Node, it skips a bad file. */
function certificatesIn(file: string | undefined): string[] {
  if (!file) return [];
  try {
    const bytes = readFileSync(file);
    const found = decodeText(bytes).match(/-----BEGIN (TRUSTED )?CERTIFICATE-----[^-]+-----END [A-Z ]+-----/g);
    return found ?? [new X509Certificate(bytes).toString()];
  } catch {
    return [];
  }
}

function namedAuthorities(env: Environment): string[] {
  return [...new Set(authorityVariables.map((name) => env[name]))].flatMap(certificatesIn);
}

/** Gives the authorities of Node, of the system and of the environment, in PEM. */
export function allAuthorities(env: Environment): string[] {
  // Only newer versions of Node can read the keychain of macOS.
  const { getCACertificates } = tls as { getCACertificates?(kind: "system"): string[] };
  return [
    ...tls.rootCertificates,
    ...(getCACertificates?.("system") ?? []),
    ...[systemBundles.find(existsSync), process.env.NODE_EXTRA_CA_CERTS].flatMap(certificatesIn),
    ...namedAuthorities(env),
  ];
}

/** Every sandbox can read this file, which holds nothing secret. */
export function authoritiesFile(dataFolder: string): string {
  return join(dataFolder, "authorities.pem");
}

/** Gives both agents' variables a copy of the named authorities, since a sandbox may hide the originals. */
export function shareAuthorities(env: Environment, dataFolder: string): Environment {
  const certificates = env.NODE_EXTRA_CA_CERTS || env.CODEX_CA_CERTIFICATE ? namedAuthorities(env) : [];
  if (certificates.length === 0) return {};
  const file = authoritiesFile(dataFolder);
  try {
    writeBundle(file, certificates);
  } catch {
    // A full disk must not keep the server from starting.
    return {};
  }
  return { NODE_EXTRA_CA_CERTS: file, CODEX_CA_CERTIFICATE: file };
}

/** Replaces the file in one step, since a program may be reading it. */
export function writeBundle(file: string, certificates: string[]): void {
  const draft = `${file}.${randomUUID()}`;
  writeFileSync(draft, `${certificates.join("\n")}\n`);
  renameSync(draft, file);
}

/** Gives the cause and the remedy if a certificate was refused. */
export function certificateProblem(error: unknown, env: Environment): Problem | undefined {
  const code = codeOf(error) ?? "";
  if (!/CERT|UNABLE_TO_VERIFY_LEAF_SIGNATURE/.test(code)) return undefined;
  const detail = `The certificate was refused (${messageOf(error)}).`;
  if (/EXPIRED|NOT_YET_VALID/.test(code))
    return new Problem("unavailable", detail, "Check this machine's clock, or have the certificate renewed.");
  if (code.includes("ALTNAME")) return new Problem("unavailable", detail, "Use a host name that it is made out to.");
  const bad = authorityVariables.find((name) => env[name] && certificatesIn(env[name]).length === 0);
  const remedy = bad
    ? `${bad} names ${env[bad]}, which is missing or holds no certificate. Correct it, and start Throughline again.`
    : "If you trust its authority, set NODE_EXTRA_CA_CERTS to that authority's file, and start Throughline again.";
  return new Problem("unavailable", detail, remedy);
}
