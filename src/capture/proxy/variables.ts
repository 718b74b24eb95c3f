// The variables that lead a child to the proxy. The preload for Node children bundles this file, so it stays small.
import { delimiter, join } from "node:path";

export type Variables = Record<string, string | undefined>;

/** This holds the proxy's URL. The preloads read it, since a program may change the usual variables. */
export const PROXY_VARIABLE = "AGENTPRDIFF_PROXY";

/** This holds the path of the preload for Node. */
export const PRELOAD_VARIABLE = "AGENTPRDIFF_PRELOAD";

/** This holds `{ name: [ours, the user's] }` for the base-URL variables, so that the preloads can put them back. */
export const BASE_URLS_VARIABLE = "AGENTPRDIFF_BASE_URLS";

/**
 * The preloads send this header with a CONNECT. `read`, `tls` and `https` open a tunnel with no answer, and the last two
 * forbid reading it.
 */
export const TUNNEL_HEADER = "agentprdiff-tunnel";

/** A child posts its questions to this path of the proxy. */
export const QUESTION_PATH = "/question";

export const PROXY_VARIABLES = ["HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

/** Each of these names a file that replaces a client's roots. NODE_EXTRA_CA_CERTS only adds to them. */
export const BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "AWS_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
  "HTTPLIB2_CA_CERTS",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
  "DENO_CERT",
];

const FOLDER_VARIABLE = "AGENTPRDIFF_PRELOAD_FOLDER";
/**
 * The Claude Agent SDK's program fetches flags and asks a model for a session's title in the background. Whether those
 * end before it exits is a matter of timing, and they are no part of what the agent does.
 */
const DEFAULTS = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", CLAUDE_CODE_DISABLE_TERMINAL_TITLE: "1" };
/** That program runs its Bash tool, its hooks and its MCP servers through the script that this names. */
export const SHELL_PREFIX_VARIABLE = "CLAUDE_CODE_SHELL_PREFIX";
export const SHELL_PREFIX = "shell-prefix.sh";
const SEPARATORS: Variables = { NODE_OPTIONS: " ", PYTHONPATH: delimiter };

/** Returns a child's environment with the proxy's variables. Ours go in front of the user's where both can stay. */
export function withProxy(env: Readonly<Variables>, ours: Readonly<Variables>): Variables {
  // On Windows, names that differ only in case are one variable.
  const sameCase = (name: string): string => (process.platform === "win32" ? name.toUpperCase() : name);
  const merged: Variables = Object.fromEntries(Object.entries(env).map(([name, value]) => [sameCase(name), value]));
  for (const [name, value] of Object.entries(ours)) {
    const [theirs, separator] = [merged[sameCase(name)], SEPARATORS[name]];
    if (!theirs || !separator) merged[sameCase(name)] = value;
    else if (value && !theirs.includes(value)) merged[sameCase(name)] = `${value}${separator}${theirs}`;
  }
  const preload = process.platform === "win32" ? undefined : ours[PRELOAD_VARIABLE];
  if (preload) merged[SHELL_PREFIX_VARIABLE] ||= join(preload, "../../templates", SHELL_PREFIX);
  return { ...DEFAULTS, ...merged };
}

/** Picks out of a child's environment what its own children need. */
export function proxyVariablesIn(env: Readonly<Variables>): Variables {
  const names = [PROXY_VARIABLE, ...PROXY_VARIABLES, ...BUNDLE_VARIABLES, "NODE_EXTRA_CA_CERTS"];
  return {
    ...Object.fromEntries(names.map((name) => [name, env[name]])),
    ...preloadVariables(env[PRELOAD_VARIABLE] ?? "", env[FOLDER_VARIABLE] ?? ""),
  };
}

/** `folder` holds the preload for Python. */
export function preloadVariables(preload: string, folder: string): Variables {
  return {
    [PRELOAD_VARIABLE]: preload,
    [FOLDER_VARIABLE]: folder,
    AGENTPRDIFF_NODE: process.execPath,
    NODE_OPTIONS: `--require ${JSON.stringify(preload)}`,
    PYTHONPATH: folder,
    // Loopback goes through the proxy too. The user's own list applies to where the proxy then sends a request.
    NO_PROXY: undefined,
    no_proxy: undefined,
  };
}

export function fromPairs(pairs: readonly string[]): Variables {
  const entries = pairs.map((pair) => {
    // On Windows a name may start with "=".
    const end = pair.indexOf("=", 1);
    return [pair.slice(0, end), pair.slice(end + 1)];
  });
  return Object.fromEntries(entries);
}

export function toPairs(env: Readonly<Variables>): string[] {
  return Object.entries(env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
}
