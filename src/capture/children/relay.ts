import { connect, createServer, type NetConnectOpts, type Server } from "node:net";

/** Makes a server that pipes each connection to `target`. */
export function relayTo(target: NetConnectOpts): Server {
  return createServer({ allowHalfOpen: true, noDelay: true }, (incoming) => {
    const outgoing = connect({ ...target, allowHalfOpen: true });
    incoming.on("error", () => outgoing.destroy()).pipe(outgoing);
    outgoing.on("error", () => incoming.destroy()).pipe(incoming);
  });
}
