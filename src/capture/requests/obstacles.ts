// Some traffic can't be recorded, and so keeps its case from being replayed offline.
import { isProgramAddress, matchesRequest, type RequestPattern } from "../../core/network.js";
import { MAX_RESPONSE_MIB, type OutsideExchange } from "./exchange.js";
import type { RecordedRequest } from "./recorded-request.js";

const TOO_LARGE = `the response is over the ${MAX_RESPONSE_MIB} MiB that a recording holds. To keep it real, list the address in network.passThrough`;
const WITHHELD =
  "the response is an archive that holds a secret or a masked value, so it is not stored. To keep it real, list the address in network.passThrough";
const UNREADABLE = "that traffic can't be read. To keep it real, list the address in network.passThrough";

export const whyUnread = (url: string): string =>
  isProgramAddress(url)
    ? "its own connections can't be seen. Replay loads no such library, and runs such a program only on Linux, while " +
      `it needs no network but the proxy. To let it run for real, add network: { passThrough: ["${url}"] } to the suite`
    : UNREADABLE;

export const whyUnstored = ({ withheld }: RecordedRequest): string => (withheld ? WITHHELD : TOO_LARGE);

export class Obstacles {
  /** This maps each connection that was let through unread to its address as reports show it. */
  readonly unreadable: Map<string, string> = new Map();
  /** These are the masked addresses whose responses were not stored. */
  readonly withheld: Set<string> = new Set();
  readonly #exchanges: readonly OutsideExchange[];

  constructor(exchanges: readonly OutsideExchange[]) {
    this.#exchanges = exchanges;
  }

  /** Says what would keep the requests from being replayed offline, unless `listed` keeps them real. */
  list(mask: (url: string) => string, listed: readonly RequestPattern[] = []): string[] {
    const large = this.#exchanges.filter((one) => !one.staysReal && (!one.chunks || one.replayed?.too_large));
    const isListed = (url: string): boolean =>
      listed.some((pattern) => matchesRequest(pattern, { method: "CONNECT", url }));
    return [
      ...[...this.unreadable].flatMap(([real, shown]) =>
        isListed(real)
          ? []
          : `it ${isProgramAddress(real) ? "runs" : "connects to"} ${mask(shown)}, and ${whyUnread(mask(shown))}`,
      ),
      ...large.map(({ request }) => `it requests ${mask(request.url)}, and ${TOO_LARGE}`),
      ...[...this.withheld].map((url) => `it requests ${url}, and ${WITHHELD}`),
    ];
  }
}
