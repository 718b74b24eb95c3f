// node:dns sends its queries from native code. `lookup` asks the system, as each connection does, and is left alone.
import dns from "node:dns";
import { isLoopback } from "../../core/network.js";
import type { Network } from "../../core/transport.js";
import { originOf } from "./messages.js";

type Query = (request: { oncomplete(code: string): void }, name: string) => number;

/** Reports each name that is resolved. A refused query fails as it does where no name server answers. */
export function hookNameQueries(currentNetwork: () => Pick<Network, "connect"> | undefined): void {
  // Every form ends in these methods, however early the user's code took its copy.
  const { _handle } = new dns.Resolver() as unknown as { _handle: object };
  const channel: Record<string, Query> = Object.getPrototypeOf(_handle);
  for (const method of Object.getOwnPropertyNames(channel).filter((name) => /^query|^getHostByAddr$/.test(name))) {
    const query = channel[method] as Query;
    channel[method] = function (this: unknown, request, name) {
      const url = originOf("dns", name, 53).replace(/:53$/, "");
      const isRefused = !isLoopback(name) && currentNetwork()?.connect({ url: URL.canParse(url) ? url : "dns://name" });
      if (!isRefused) return query.call(this, request, name);
      process.nextTick(() => request.oncomplete("ECONNREFUSED"));
      return 0;
    };
  }
}
