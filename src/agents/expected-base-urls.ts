import { readFileSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { upstreamsIn } from "../capture/proxy/base-urls.js";
import type { Variables } from "../capture/proxy/variables.js";

/**
 * Returns the base-URL variables that are unset and that the program's script can't do without. Others stay unset, since a
 * value would beat the program's own default or `.env`, and send its key to another host.
 */
export function expectedBaseUrls(argv: readonly string[], cwd: string, env: Readonly<Variables>): Variables {
  const source = argv.map((word) => (/\.(?:[cm]?[jt]s|py)$/.test(word) ? textOf(resolve(cwd, word)) : word)).join("\n");
  if (/dotenv|loadEnvFile|env-file/.test(source)) return {};
  return Object.fromEntries(upstreamsIn(env).filter(([name]) => !env[name] && reliesOn(source, name)));
}

function textOf(path: string): string {
  try {
    return statSync(path).isFile() ? readFileSync(path, "utf8") : "";
  } catch {
    // The word only looks like a file's name, or the program will report the file itself.
    return "";
  }
}

/** Tells whether the source starts an address with the variable, or reads it in the way that Python raises an error for. */
function reliesOn(source: string, name: string): boolean {
  const read = `(?:process\\.env\\.${name}!?|(?:process\\.env\\[|getenv\\(|environ\\.get\\()["']${name}["'][\\])])`;
  const alias = new RegExp(`(\\w+) *= *(?:os\\.)?${read} *;?$`, "m").exec(source)?.[1];
  const value = alias ? `(?:${read}|\\b${alias}\\b)` : read;
  const has = (pattern: string): boolean => new RegExp(pattern).test(source);
  const isOptional = has(
    `${value}\\s*(?:\\?|\\|\\||&&|or\\b|if\\b)|(?:if|not|!) ?\\(?(?:os\\.)?${value}|${name}["'] (?:not )?in `,
  );
  return !isOptional && has(`${value}(?:\\}| *\\+ *["'\`])/|environ\\[["']${name}["']\\](?! *=)`);
}
