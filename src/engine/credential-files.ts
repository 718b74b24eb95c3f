// Reads the files in which a project keeps credentials, since a tool may pass such a value on with no name beside it.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { decodeText } from "../platform/text.js";
import { credentialsInText, namesCredentialFile } from "../redact/secrets.js";

const CREDENTIAL_FILE =
  /^(?:\.(?:npmrc|pypirc|netrc|pgpass|git-credentials|envrc|dev\.vars)|\.env\..+|.+\.(?:key|pem|secret|token)|\.?(?:[\w-]+[_-])?(?:secrets?|credentials?|token|api[_-]?key|password|service[_-]account)(?:\.(?:txt|json|ya?ml|toml|ini))?)$/i;
/** Made-up values stay readable. */
const EXAMPLE = /example|sample|template|dist/i;
const SECRET_FOLDER = /^\.?(?:secrets|credentials)$/;
const MAX_BYTES = 64 * 1024;

/** Lists the credentials in the working folder's files for them, and in those that a variable such as `TOKEN_FILE` names. */
export function credentialsOnDisk(): string[] {
  const own = namesIn(".").flatMap((name) => {
    if (SECRET_FOLDER.test(name)) return [name, ...namesIn(name).map((file) => join(name, file))];
    return CREDENTIAL_FILE.test(name) ? name : [];
  });
  const named = Object.entries(process.env).flatMap(([name, path]) => (path && namesCredentialFile(name) ? path : []));
  return [
    ...own.filter((path) => !EXAMPLE.test(path)).flatMap((path) => credentialsInText(textOf(path), false)),
    ...named.flatMap((path) => credentialsInText(textOf(path), true)),
  ];
}

// What can't be read here can't be read by the agent either.
function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch {
    return [];
  }
}

function textOf(path: string): string {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_BYTES ? decodeText(readFileSync(path)) : "";
  } catch {
    return "";
  }
}
