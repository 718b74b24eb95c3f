import { existsSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import { isLoopback } from "../../core/network.js";
import type { Network } from "../../core/transport.js";
import { processWide } from "../../platform/process-wide.js";

const SECRET_FLAG = /key|token|secret|passw|auth|credential|bearer|header|cookie|^-H$/i;
/** A long run of letters and digits with no separator is a key or an id, and a bare number is often a port. */
const OPAQUE = /(?=[A-Za-z]*\d)[A-Za-z\d]{20,}|^\d+$/;

const local = processWide("local MCP servers", () => ({
  greeted: new WeakMap<Network, string[]>(),
  suffixes: new Map<string, string>(),
}));

/** Returns the `mcp://` address of a server on HTTP. The query is left out, since it may hold a key or a session. */
export function serverAt(url: URL, network: Network): string {
  const address = addressOf(url);
  // Another case may have given it another number. A shared client's server has the number that its owner gave it.
  return address + (suffixFor(address, network) ?? local.suffixes.get(address) ?? "");
}

function addressOf({ host, pathname }: URL): string {
  return `mcp://${host}${pathname.replace(/\/+$/, "")}`;
}

/** Recordings leave out a loopback port. So servers that differ only in that are numbered as their owner greets them. */
export function noteHandshake(url: URL, network: Network): void {
  if (!isLoopback(url.hostname)) return;
  const address = addressOf(url);
  const greeted = local.greeted.get(network) ?? [];
  if (!greeted.includes(address)) local.greeted.set(network, [...greeted, address]);
  local.suffixes.set(address, suffixFor(address, network) ?? "");
}

export function hasGreetedLocally(url: URL, network: Network): boolean {
  return suffixFor(addressOf(url), network) !== undefined;
}

function suffixFor(address: string, network: Network): string | undefined {
  const withoutPort = (one: string): string => one.replace(/:\d+(?=\/|$)/, "");
  const alike = local.greeted.get(network)?.filter((one) => withoutPort(one) === withoutPort(address)) ?? [];
  const place = alike.indexOf(address);
  if (place < 0) return undefined;
  return place > 0 ? `/${place + 1}` : "";
}

/**
 * Returns the `mcp://` address of a stdio server. It is made from the command's words, without those that are secret or
 * that differ between machines and runs.
 */
export function serverRunBy(file: string, args: readonly string[], cwd: string | undefined): string {
  const words = args.flatMap((arg) => (/^-*[\w-]+=/.test(arg) ? arg.split(/=(.*)/s, 2) : [arg]));
  const isSecret = (at: number): boolean => {
    const before = words[at - 1] ?? "";
    return /^(?:-[\w-]+|[A-Z\d_]+)$/.test(before) && SECRET_FLAG.test(before);
  };
  const kept = words.filter((word, at) => word !== "-y" && !isSecret(at));
  const parts = [basename(file).replace(/\.(?:exe|cmd)$/i, ""), ...[...kept, ...(cwd ? [cwd] : [])].map(portable)];
  const name = parts.flatMap((part) => part.split(/[^\w.]+/)).filter((word) => /\w/.test(word) && !OPAQUE.test(word));
  return `mcp://${name.join("-").toLowerCase() || "stdio"}`;
}

function portable(word: string): string {
  if (/^[a-z][\w+]+:\/\//i.test(word)) {
    // Only the host of an address is sure to hold no secret. One that can't be parsed may have a password anywhere.
    if (!URL.canParse(word)) return "";
    const { protocol, hostname, pathname } = new URL(word);
    return protocol === "file:" ? portable(pathname) : hostname;
  }
  if (!isAbsolute(word)) return word;
  const inPackage = /.*[\\/]node_modules[\\/](.*)/.exec(word)?.[1];
  if (inPackage !== undefined) return inPackage;
  for (let folder = word; folder !== dirname(folder); folder = dirname(folder))
    if (existsSync(join(folder, ".git"))) return relative(folder, word);
  const isTemporary = !relative(tmpdir(), word).startsWith("..");
  return isTemporary && !/\.(?:[cm]?[jt]s|py)$/.test(word) ? "" : basename(word);
}
