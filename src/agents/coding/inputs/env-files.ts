import { basename } from "node:path";

const ENV_NAME = /^\.env(?:rc|\..+)?$|\.env$/;
const PROMPT_OR_SCRIPT = /\.(?:mdc?|(?:ba|z|fi)?sh|ps1|py|rb|[cm]?[jt]s)$/i;

/** Such a file may hold keys, so none of its text may be stored or shown. */
export function hasEnvName(path: string): boolean {
  return ENV_NAME.test(basename(path));
}

/** A `.env.md` or a `.env.sh` is more than variables: an agent loads or runs it like any other file. */
export function isEnvFile(path: string): boolean {
  return hasEnvName(path) && !PROMPT_OR_SCRIPT.test(path);
}
