import { readdirSync, readFileSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { rootCertificates } from "node:tls";
import { BUNDLE_VARIABLES, type Variables } from "./variables.js";

const SYSTEM_BUNDLES = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];
const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

let defaults: string[] | undefined;

/** Returns the system's roots, or Node's where the system keeps them in no file. */
export function defaultRoots(): readonly string[] {
  defaults ??= SYSTEM_BUNDLES.map(certificatesIn).find((roots) => roots.length > 0) ?? [...rootCertificates];
  return defaults;
}

/** Returns the other roots that a child's variables name. */
export function namedRoots(env: Readonly<Variables>, cwd: string): string[] {
  const files = [...BUNDLE_VARIABLES, "NODE_EXTRA_CA_CERTS"].flatMap((name) => env[name] || []);
  const paths = new Set([...files, ...(env.SSL_CERT_DIR?.split(delimiter).filter(Boolean) ?? [])]);
  const known = new Set(defaultRoots());
  const named = [...paths].flatMap((path) => filesAt(resolve(cwd, path))).flatMap(certificatesIn);
  return [...new Set(named)].filter((root) => !known.has(root));
}

/** `requests` takes a folder where others take a file. */
function filesAt(path: string): string[] {
  try {
    return readdirSync(path).map((name) => join(path, name));
  } catch {
    return [path];
  }
}

/** Only certificates are taken, since such a file may also hold a private key, which we must not copy. */
function certificatesIn(file: string): string[] {
  try {
    return readFileSync(file, "latin1").match(CERTIFICATE) ?? [];
  } catch {
    // Most clients skip a file that they can't read. An upstream that needed it then fails to verify.
    return [];
  }
}
