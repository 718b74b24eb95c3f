import { Socket } from "node:dgram";
import type { Network } from "../../core/transport.js";
import { originOf } from "./messages.js";

type Gate = Pick<Network, "connect">;

const verdicts = new WeakMap<Gate, Map<string, Error | undefined>>();

/** Reports each address that a trial sends UDP to, once. A refused datagram fails as an undeliverable one does. */
export function hookDatagrams(currentNetwork: () => Gate | undefined): void {
  const { send } = Socket.prototype;
  Socket.prototype.send = function (this: Socket, ...args: unknown[]) {
    const network = currentNetwork();
    const refusal = network && ask(network, addressOf(this, args));
    if (!refusal) return Reflect.apply(send, this, args);
    const done = args.at(-1);
    // Without a callback Node reports no failure to send, and an error event that nothing hears would end the process.
    if (typeof done === "function") process.nextTick(done, refusal);
    else if (this.listenerCount("error") > 0) process.nextTick(() => this.emit("error", refusal));
  };
}

function ask(network: Gate, url: string): Error | undefined {
  const known = verdicts.get(network) ?? new Map<string, Error | undefined>();
  verdicts.set(network, known);
  if (!known.has(url)) known.set(url, network.connect({ url }));
  return known.get(url);
}

/** The arguments are `message[, offset, length][, port][, address][, callback]`. */
function addressOf(socket: Socket, [, ...rest]: readonly unknown[]): string {
  try {
    const { address, port } = socket.remoteAddress();
    return originOf("udp", address, port);
  } catch {
    // The socket is not connected, so the arguments have the address.
    const [port, host] = rest[2] && typeof rest[2] !== "function" ? rest.slice(2) : rest;
    return originOf("udp", typeof host === "string" ? host : undefined, port);
  }
}
