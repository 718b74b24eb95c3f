// A native addon opens its sockets where no hook reaches. Those that are known to do so need consent as they load.
import type { Network } from "../../core/transport.js";

const CLIENTS =
  /node_modules[\\/](?:@\w+[\\/])?(node-rdkafka|kafka-javascript|zeromq|core-bridge|couchbase|oracledb|odbc|ibm_db|libpq|msnodesqlv8)(?:-[\w-]+)?[\\/]/;
const PRISMA = /query_engine[^\\/]*\.node$/;
const DATABASE_URL = /^(?:postgres(?:ql)?|mysql|mongodb(?:\+srv)?|sqlserver):\/\/(?:.*@)?([^/?;,]+)/;

export function hookAddons(currentNetwork: () => Pick<Network, "connect"> | undefined): void {
  const { dlopen } = process;
  process.dlopen = function (this: unknown, ...args) {
    for (const url of addressesOf(args[1])) {
      const refusal = currentNetwork()?.connect({ url });
      if (refusal) throw refusal;
    }
    return Reflect.apply(dlopen, this, args);
  };
}

/** Prisma's engine takes its database from a variable, and one on this machine may stay real. */
function addressesOf(file: string): string[] {
  const name = CLIENTS.exec(file)?.[1];
  if (name) return [`exec://${name}`];
  const hosts = PRISMA.test(file)
    ? Object.values(process.env).flatMap((value = "") => DATABASE_URL.exec(value)?.[1] ?? [])
    : [];
  return hosts.map((host) => `tcp://${host}`).filter((url) => URL.canParse(url));
}
