import { BlockList, isIP } from "node:net";
import { isLoopback } from "../../core/network.js";
import { HarnessError } from "../../platform/errors.js";
import type { Variables } from "./variables.js";

/** Returns the proxy that the child's own variables name for an address. Loopback is always reached directly. */
export function userProxyFor(url: URL, env: Readonly<Variables>): URL | undefined {
  const names = [url.protocol === "http:" ? "http_proxy" : "https_proxy", "all_proxy"];
  const name = names.flatMap((lower) => [lower, lower.toUpperCase()]).find((candidate) => env[candidate]);
  if (!name || isLoopback(url.hostname) || isExempt(url, env.no_proxy || env.NO_PROXY || "")) return undefined;
  const value = env[name]?.trim() ?? "";
  const address = value.includes("://") ? value : `http://${value}`;
  if (/^https?:/i.test(address) && URL.canParse(address)) return new URL(address);
  // The value is left out, since it may hold a password.
  throw new HarnessError(
    `${name} must name an http:// or https:// proxy, since a child's requests are forwarded through it. ` +
      `Correct it, or list ${url.hostname} in NO_PROXY.`,
  );
}

/** An entry is `*`, a domain with its subdomains, an IP address or a CIDR range. A domain or address may have a port. */
function isExempt(url: URL, list: string): boolean {
  const host = hostOf(url);
  const entries = list.toLowerCase().split(/[\s,]+/);
  return entries.some((entry) => {
    if (entry === "*") return true;
    if (entry.includes("/")) return isInRange(host, entry);
    const [, name = entry, port] = (isIP(entry) ? null : /^\[?(.*?)\]?(?::(\d+))?$/.exec(entry)) ?? [];
    const domain = name.replace(/^\*?\./, "");
    const fits = host === domain || (domain !== "" && !isIP(host) && host.endsWith(`.${domain}`));
    return fits && (port === undefined || Number(port) === portOf(url));
  });
}

function isInRange(host: string, range: string): boolean {
  const [address = "", bits = ""] = range.split("/");
  const version = isIP(host);
  if (!version || isIP(address) !== version || !/^\d+$/.test(bits)) return false;
  if (Number(bits) > (version === 4 ? 32 : 128)) return false;
  const [list, family] = [new BlockList(), version === 4 ? "ipv4" : "ipv6"] as const;
  list.addSubnet(address, Number(bits), family);
  return list.check(host, family);
}

/** Sockets take an IPv6 address without its brackets. */
export function hostOf(url: URL): string {
  return url.hostname.replace(/^\[|\]$/g, "");
}

export function portOf(url: URL): number {
  return Number(url.port || (url.protocol === "https:" ? 443 : 80));
}
