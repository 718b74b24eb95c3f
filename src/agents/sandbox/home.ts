import { existsSync, readdirSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, relative } from "node:path";
import { readText } from "../../platform/files.js";
import { isWithin } from "../../platform/paths.js";
import { MIN_SECRET_LENGTH } from "../../redact/secrets.js";
import { copyTree, pathInside, writeFiles } from "./copy.js";
import { userPath } from "./paths.js";
import { fatalError, HOST_ALIAS } from "./sandbox.js";

/** Without these, a program behind a company's proxy can't reach its model. */
const NETWORK_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
const CERTIFICATE_VARIABLES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"];

const GIT_IDENTITY = "[user]\n\tname = Agent\n\temail = agent@example.com\n[init]\n\tdefaultBranch = main\n";

const LOGIN_FIELD = new RegExp(
  `(?:token|key|secret|password|auth)["']?[ \\t]*[:=][ \\t]*["']?([\\w.+/=~-]{${MIN_SECRET_LENGTH},})`,
  "gi",
);
const LARGEST_LOGIN_FILE = 256 * 1024;

/** Picks the variables that a trial inherits: those that the user names, and the few that the network needs. */
export function passedVariables(names: readonly string[], isThisMachine: boolean): Record<string, string> {
  const missing = names.find((name) => process.env[name] === undefined);
  if (missing !== undefined) {
    const name = missing.split("=")[0];
    throw fatalError(`cannot pass the variable ${name}: give the name alone, and set it before the run.`);
  }
  const passed = [...NETWORK_VARIABLES, ...(isThisMachine ? CERTIFICATE_VARIABLES : []), ...names];
  return {
    LANG: process.platform === "darwin" ? "en_US.UTF-8" : "C.UTF-8",
    TERM: "dumb",
    ...Object.fromEntries(
      passed.flatMap((name) => (process.env[name] === undefined ? [] : [[name, process.env[name]]])),
    ),
  };
}

/** Our proxy and the user's own services are on this machine, where a company's proxy would not find them. */
export function withLoopbackDirect(env: Record<string, string>): Record<string, string> {
  if (!Object.keys(env).some((name) => /^(?:https?|all)_proxy$/i.test(name))) return env;
  const list = [env.no_proxy || env.NO_PROXY, "127.0.0.1", "localhost", HOST_ALIAS].filter(Boolean).join(",");
  return { ...env, NO_PROXY: list, no_proxy: list };
}

/** Fills a scratch HOME with copies of paths of the real one. Returns the credentials seen in them, for the scrubber. */
export async function fillHome(home: string, paths: readonly string[], signal: AbortSignal): Promise<string[]> {
  const sources = paths.map((given) => userPath(homedir(), given));
  for (const [at, source] of sources.entries()) {
    const given = paths[at];
    if (!isWithin(homedir(), source) || relative(homedir(), source) === "") {
      throw fatalError(`cannot pass ${given}: name a file or folder inside your home folder, such as .config/gh.`);
    }
    if (!existsSync(source)) throw fatalError(`cannot pass ${given}: there is no ${source}.`);
    const isCovered = sources.some((other, index) => (other === source ? index < at : isWithin(other, source)));
    if (isCovered) continue;
    await copyTree(source, pathInside(home, relative(homedir(), source)), { follow: "all", signal });
  }
  const credentials = paths.length === 0 ? [] : credentialsUnder(home);
  if (!existsSync(join(home, ".gitconfig"))) writeFiles(home, { ".gitconfig": GIT_IDENTITY });
  return credentials;
}

function credentialsUnder(folder: string): string[] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return credentialsUnder(path);
    const isSettings = entry.isFile() && /^\.?[^.]+$|\.(?:json|ya?ml|toml|ini|conf|cfg|env)$/.test(entry.name);
    if (!isSettings || statSync(path).size > LARGEST_LOGIN_FILE) return [];
    return [...(readText(path) ?? "").matchAll(LOGIN_FIELD)].map(([, value = ""]) => value);
  });
}
